"""Reads and backward passes are seen on a device as they are on the host."""

from tests.cuda.machine import needs_cuda_torch, torch_environment
from tests.evidence.checks import assert_joined_is_used_and_unread_leaks, assert_only_unused_graphs_leak, record
from tests.support import checked

pytestmark = needs_cuda_torch


def test_a_list_that_is_joined_is_kept_and_an_unread_one_leaks(trace):
    checked(record(trace, "collecting.py", "cuda", env=torch_environment()))
    assert_joined_is_used_and_unread_leaks(trace.report(), "cuda:0")


def test_graphs_leak_only_if_no_backward_pass_uses_them(trace):
    checked(record(trace, "graphs.py", "cuda", env=torch_environment()))
    assert_only_unused_graphs_leak(trace.report(), "cuda:0")
