"""Private pools, which CUDA graphs and MemPools keep."""

import pytest

from tests.cuda.machine import (
    MIB,
    bytes_at_steps,
    devices,
    lines_marked,
    main_process,
    needs_cuda_torch,
    needs_torch,
    printed_steps,
    record,
)
from tests.support import checked

pytestmark = [needs_cuda_torch, needs_torch(2, 8)]


def assert_pools_counted(process, steps):
    """At every step, live memory is PyTorch's figure for tensors and for what is idle in private pools."""
    outside = devices(process)["cuda:0"]["outside_bytes"]
    assert [live - outside for live in bytes_at_steps(process, "cuda:0")] == steps


@pytest.mark.parametrize(("habit", "mode"), [("graphs_kept", "expandable"), ("pools_kept", "native")])
def test_a_kept_pool_is_charged_to_its_keeper_and_explains_running_out(trace, habit, mode):
    done = record(trace, "pools.py", habit, "--fill", mode=mode)
    assert "out of memory" in done.stderr
    steps, report = [int(line) for line in done.stdout.split()], trace.report()
    assert_pools_counted(main_process(report), steps)
    [leak] = [leak for leak in report["leaks"] if leak["device"] == "cuda:0"]
    assert leak["bytes_per_step"] == pytest.approx(steps[-1] - steps[-2], rel=0.05)
    assert leak["bytes_per_step"] > 16 * MIB
    assert (leak["cause"], leak["reach"]) == ("private_pool", "rooted")
    assert leak["culprit"]["line"] in lines_marked("pools.py", f"# culprit: {habit}")
    assert "kept" in [hop["name"] for hop in leak["path"]]
    assert "expandable_segments" not in checked(trace.tool("report")).stdout


@pytest.mark.parametrize("backend", ["driver", pytest.param("cupti", marks=pytest.mark.slow)])
def test_pools_that_are_shared_reused_or_let_go_are_counted_exactly(trace, backend):
    habits = ["graph_replaced", "graphs_reset", "graphs_share", "pool_reused", "backward_captured"]
    steps = printed_steps(record(trace, "pools.py", *habits, "--steps=6", backend=backend))
    report = trace.report()
    assert_pools_counted(main_process(report), steps)
    assert [leak for leak in report["leaks"] if leak["device"] != "cpu"] == []


def test_graphs_captured_at_start_up_are_no_leak(trace):
    (allocated,) = printed_steps(record(trace, "serves_graphs.py"))
    checked(trace.tool("gate"))
    # Those in a pool die at exit with no fall in live memory.
    assert devices(main_process(trace.report()))["cuda:0"]["tensor_bytes"] == pytest.approx(allocated, abs=2 * MIB)


def test_graphs_captured_while_serving_are_a_leak(trace):
    checked(record(trace, "serves_graphs.py", "--uncached"))
    assert "cuda:0" in [leak["device"] for leak in trace.report()["leaks"]]
