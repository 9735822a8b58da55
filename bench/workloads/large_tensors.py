# type: ignore  # what PyTorch annotates differs from one release to the next
"""Time snapshots, and the steps around them, with so many MiB of tensors. Runs only under leaktrace."""

import ctypes
import sys
import time

import torch

TENSOR_MIB = 16
SETTLE_SECONDS = 2  # for the last snapshot's copy to finish
mebibytes, snapshots = map(int, sys.argv[1:])
recorder = ctypes.PyDLL(None)
torch.set_num_threads(1)
tensors = [torch.ones(TENSOR_MIB << 18) for _ in range(max(1, mebibytes // TENSOR_MIB))]


def step():
    for tensor in tensors:
        tensor.add_(1)


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


for _ in range(snapshots):
    time.sleep(SETTLE_SECONDS)
    step()  # not timed: it wakes the processor, and pays for any earlier snapshot
    before, pause, after = timed(step), timed(lambda: recorder.leaktrace_snapshot(b"timed")), timed(step)
    print(f"step_before={before}\npause={pause}\nstep_after={after}")
