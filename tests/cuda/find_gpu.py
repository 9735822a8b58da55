"""Exits 0 if NVIDIA's driver has a device, and otherwise says why not."""

import ctypes
import sys


def problem():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "NVIDIA's driver (libcuda.so.1) is not installed"
    if hasattr(driver, "standin_listen"):
        return "libcuda.so.1 is the tests' stand-in"
    count = ctypes.c_int()
    error = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    if error:
        return f"the driver fails with error {error}"
    return None if count.value else "the driver has no devices"


if __name__ == "__main__" and (why := problem()):
    sys.exit(f"test-gpu: there is no GPU: {why}.")
