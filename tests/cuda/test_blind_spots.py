"""GPU tensors that the tracer cannot see prevent a pass."""

from tests.cuda.machine import (
    BUILT,
    main_process,
    needs_cuda_torch,
    record,
    standins_only,
    torch_environment,
    unsampled,
)
from tests.support import checked, compile_c

pytestmark = needs_cuda_torch


def doubts_of(trace):
    return {doubt["kind"] for doubt in main_process(trace.report())["doubts"]}


def test_a_pluggable_allocator_with_a_pool_prevents_a_pass(trace):
    checked(record(trace, "pluggable.py", BUILT / "libpool.so", "arena"))
    gate = trace.tool("gate")
    assert gate.returncode == 2
    assert "allocator" in gate.stdout
    assert doubts_of(trace) == {"unseen_allocator"}


@unsampled
def test_one_without_a_pool_is_seen(trace):
    checked(record(trace, "pluggable.py", BUILT / "libpool.so", "pool"))
    assert trace.tool("gate").returncode == 1
    assert not doubts_of(trace)


@unsampled
@standins_only
def test_a_block_hook_that_does_not_fire_prevents_a_pass(trace, tmp_path):
    source = "void _ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE(void) {}"
    rival = compile_c(source, tmp_path, "-shared", "-fPIC", name="librival.so")
    checked(record(trace, "pluggable.py", LD_PRELOAD=f"{rival}:{torch_environment()['LD_PRELOAD']}"))
    assert doubts_of(trace) == {"hook_missing", "unseen_allocator"}
    assert "reportMemoryUsageToProfiler" in trace.tool("report").stdout
