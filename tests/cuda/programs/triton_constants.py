"""Compiles a Triton kernel for each length, since the length is a constexpr. No kernel is launched."""

import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


class CompilingDriver:
    """Triton's own needs more of CUDA than the stand-in has."""

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", 80, 32)


@triton.jit
def double(values, length: tl.constexpr):
    offsets = tl.arange(0, 1024)
    tl.store(values + offsets, 2 * tl.load(values + offsets, offsets < length), offsets < length)


triton.runtime.driver.set_active(CompilingDriver())
for length in range(1, 25):
    double.warmup(torch.empty(length, device="cuda"), length, grid=(1,))  # compiles
