"""Registers a pool with the driver, and waits for its input to close. Prints the MiB that its largest copy had."""

import ctypes
import mmap
import os
import resource
import sys

SIZE = 128 << 20
driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert not (driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
assert not driver.cuCtxSetCurrent(context)
pool = mmap.mmap(-1, SIZE, mmap.MAP_PRIVATE)
pool[::4096] = b"Z" * (SIZE // 4096)
start = ctypes.addressof(ctypes.c_char.from_buffer(pool))
assert not driver.cuMemHostRegister_v2(ctypes.c_void_p(start), ctypes.c_size_t(SIZE), 0)
pool.madvise(mmap.MADV_DONTFORK, SIZE // 2, 4096)
print("ready", flush=True)
sys.stdin.read()
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10, flush=True)


def is_in_a_child(offset):
    child = os.fork()
    if not child:
        os._exit(ctypes.CDLL(None).msync(ctypes.c_void_p(start + offset), 4096, 0) != 0)
    return os.waitpid(child, 0)[1] == 0


assert is_in_a_child(SIZE // 4) and not is_in_a_child(SIZE // 2)
