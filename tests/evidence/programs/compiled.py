"""Reads a list of a model's outputs with a kernel that takes their data without any operator."""

import sys

import torch
from torch.jit._script import script  # newer releases have no torch.jit.script


def scale(tensor):
    return tensor * 2 + 1


if sys.argv[1] == "fused":
    torch._C._jit_override_can_fuse_on_cpu(True)
    torch._C._jit_set_te_must_use_llvm_cpu(False)
    torch._C._jit_set_texpr_fuser_enabled(True)
kernel = script(scale) if sys.argv[1] == "fused" else torch.compile(scale)
model = torch.nn.Linear(16, 1024).requires_grad_(False)
# Views of one row, as TorchScript without LLVM interprets its kernels element by element.
for _ in range(4):
    kernel(model(torch.ones(48, 16))[0])
outputs = []
for _ in range(30):
    outputs.append(model(torch.ones(48, 16))[0])
for output in outputs:
    kernel(output)
