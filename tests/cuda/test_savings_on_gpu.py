"""A replay prices changes on a device as it does on the host."""

from tests.cuda.machine import needs_cuda_torch, torch_environment
from tests.memory.test_savings import assert_saves_as_promised, record_peaks

pytestmark = needs_cuda_torch


def test_changes_save_what_was_promised(trace):
    cases = ["logits", "view", "gradients", "checkpointing"]
    runs = [*cases, *(f"{case}+fixed" for case in cases)]
    peaks = record_peaks(trace, runs, "cuda:0", env={**torch_environment(), "DEVICE": "cuda"})
    for case in cases:
        assert_saves_as_promised(peaks, case)
