"""Where the CUDA tests run: on the stand-ins, or with LEAKTRACE_TEST_GPU=1 on a real GPU."""

import importlib.metadata
import json
import os
import sys
from pathlib import Path

import pytest

from tests.support import BUILD, LIBRARY, checked

REAL = os.environ.get("LEAKTRACE_TEST_GPU") == "1"
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
SOURCES = Path(__file__).parent / "programs"
BUILT = BUILD / "tests" / "cuda"
DRIVER = BUILT / "driver" / "libcuda.so.1"
CUPTI = BUILT / "cupti" / "libcupti-standin.so.13"
RUNTIME = BUILT / "runtime" / "libcudart-standin.so.13"

BACKENDS = ["driver", "cupti"]
MIB = 1 << 20

# `make test` runs a sample on the stand-ins; a real GPU gets these too.
unsampled = pytest.mark.gpu if REAL else pytest.mark.slow
standins_only = pytest.mark.skipif(REAL, reason="it sets up the stand-ins in a way of its own")


def wheel_library(name):
    """One of the NVIDIA libraries that PyPI's PyTorch brings with it, or None."""
    return next((file for entry in sys.path for file in Path(entry).glob(f"nvidia/*/lib/{name}")), None)


TORCH = tuple(int(part) for part in importlib.metadata.version("torch").split(".")[:2])

# True of the PyTorch that `make test` installs, but perhaps not of a PYTHON of the user's.
needs_cuda_torch = pytest.mark.skipif(
    not REAL and not wheel_library("libcudart.so.1[23]"), reason="the stand-in runtime needs PyPI's PyTorch for CUDA"
)


def needs_torch(*version):
    return pytest.mark.skipif(version > TORCH, reason="it needs a later PyTorch")


MODES = {
    "native": {},
    "expandable": {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"},
    "async": {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"},
    "uncached": {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"},
}


def search_path(*folders):
    return {"LD_LIBRARY_PATH": ":".join([*map(str, folders), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])])}


def environment(backend="driver"):
    """For a C program."""
    if REAL:
        wheels = [folder for entry in sys.path for folder in Path(entry).glob("nvidia/cu*/lib")]
        return {"LEAKTRACE_CUDA": backend, **search_path(TOOLKIT / "lib64", TOOLKIT / "extras/CUPTI/lib64", *wheels)}
    folders = search_path(DRIVER.parent, CUPTI.parent, RUNTIME.parent)
    return {"LEAKTRACE_CUDA": backend, "LEAKTRACE_CUPTI": CUPTI, **folders}


def torch_environment(backend="driver"):
    """For PyTorch, whose RPATH leads to the real runtime unless the stand-in is preloaded."""
    if REAL:
        return {"LEAKTRACE_CUDA": backend}
    # Segments that can be shared between processes would need a stand-in for NVML.
    preload = {"LD_PRELOAD": f"{LIBRARY}:{RUNTIME}:{CUPTI}", "TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC": "0"}
    return {**environment(backend), **preload}


def record(trace, program, *arguments, mode="native", backend="driver", **variables):
    command = [sys.executable, "-B", SOURCES / program, *map(str, arguments)]
    return trace.record(command, env={**torch_environment(backend), **MODES[mode], **variables})


def printed_steps(done):
    """The line of JSON that a program printed for each step."""
    return [json.loads(line) for line in checked(done).stdout.splitlines()]


def main_process(report):
    return next(process for process in report["processes"] if process["parent"] is None)


def devices(process):
    return {use["device"]: use for use in process["devices"]}


def bytes_at_steps(process, device):
    """Live bytes at each marked step, in order."""
    timeline = devices(process)[device]["timeline"] if device in devices(process) else []
    at = {step: live for step, _, live in timeline}
    return [at.get(step, 0) for step in range(1, process["steps"] + 1)]


def lines_marked(file, marker):
    lines = {
        number for number, text in enumerate((SOURCES / file).read_text().splitlines(), 1) if text.endswith(marker)
    }
    assert lines, f"{file} has no line marked {marker}"
    return lines


def assert_counted(process, expected):
    """Device memory is as the program expected, to the byte. So is pinned memory, give or take other host memory."""
    assert process["complete"], process["warnings"]
    assert process["steps"] >= len(expected) > 0
    for device in (set(expected[0]) | set(devices(process))) - {"pinned", "cpu"}:
        assert bytes_at_steps(process, device)[: len(expected)] == [step.get(device, 0) for step in expected], device
    host = bytes_at_steps(process, "cpu")
    for live, step in zip(host, expected):
        assert live - host[0] == pytest.approx(step["pinned"] - expected[0]["pinned"], abs=(24 if REAL else 1) * MIB)


def assert_tensors_counted(process, steps):
    """At every step, the bytes in tensors are torch.cuda.memory_allocated()."""
    assert process["complete"], process["warnings"]
    assert not process["doubts"], process["warnings"]
    assert process["steps"] == len(steps) > 0
    for device in steps[0]:
        # On a real GPU, libraries allocate outside PyTorch during the first step.
        outside = devices(process)[device]["outside_bytes"]
        counted = [live - outside for live in bytes_at_steps(process, device)]
        assert counted == [step[device]["allocated"] for step in steps], device
