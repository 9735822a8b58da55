# type: ignore  # what PyTorch annotates differs from one release to the next
"""Usage: under_profiler.py OUTPUT SCRIPT ARGUMENTS... Runs a script under torch.profiler, with memory and stacks."""

import runpy
import sys

import torch
import torch._dynamo  # the first optimizer imports it, and nobody would profile that

output, *sys.argv = sys.argv[1:]
with torch.profiler.profile(profile_memory=True, with_stack=True) as profile:
    runpy.run_path(sys.argv[0], run_name="__main__")
profile.export_chrome_trace(output)
