"""A snapshot's copy holds nothing of the program's, takes its turn, and does without pinned memory."""

import os
import signal
import subprocess

import pytest

from tests.robustness.helpers import PROGRAMS, PYTHON
from tests.support import checked

HOLDINGS = [
    *["flock", "high_descriptor", "description_lock", "record_lock", "pipe", "port", "lease", "deleted_file"],
    *["deleted_mapped_file", "shared_mapping", "private_mapping", "shared_memory", "working_directory"],
]
WITH_HELPERS = {"PYTHONPATH": PROGRAMS}


def labels(process):
    return [snapshot["label"] for snapshot in process["snapshots"] if snapshot["label"]]


@pytest.mark.parametrize("kind", HOLDINGS)
def test_what_the_program_lets_go_of_is_free_at_once(trace, kind):
    assert checked(trace.record([PYTHON, PROGRAMS / "holdings.py", kind])).stdout == "ok\n"
    assert "looked at" in labels(trace.report()["processes"][0])


@pytest.mark.parametrize("kind", ["io_uring", "much_advice"])
def test_memory_is_left_out_of_copies_but_not_of_children(trace, kind):
    done = trace.record([PYTHON, PROGRAMS / "left_out.py", kind])
    if done.returncode == 77:
        pytest.skip(f"io_uring cannot pin memory here: {done.stdout}")
    assert checked(done).stdout == "ok\n"
    assert "looked at" in labels(trace.report()["processes"][0])


def test_the_copy_of_a_large_heap_gives_way_to_the_program(trace):
    program = (
        "import os, copies\n"
        "os.nice(2)\n"
        "with copies.stopped_copy() as pid:\n"
        "    print(os.nice(0), os.getpriority(os.PRIO_PROCESS, pid))"
    )
    own, copys = map(int, checked(trace.record([PYTHON, "-c", program], env=WITH_HELPERS)).stdout.split())
    assert (own, copys) == (min(os.nice(0) + 2, 19), min(own + 5, 19))


def test_the_processes_of_a_trace_take_turns(trace):
    assert checked(trace.record([PYTHON, PROGRAMS / "crowd.py"])).stdout == "1\n"
    assert [labels(process) for process in trace.report()["processes"][1:]] == [["first", "second"]] * 3


@pytest.mark.parametrize("killed", [False, True])
def test_a_stopped_or_killed_copy_does_not_cost_another_process_its_snapshot(trace, killed):
    stops = "import copies; print(copies.stop_a_new_copy(), flush=True); input()"
    with trace.recording([PYTHON, "-c", stops], env=WITH_HELPERS, stdin=subprocess.PIPE) as first:
        copy = int(first.stdout.readline())
        if killed:
            os.kill(copy, signal.SIGKILL)
        checked(trace.record([PYTHON, "-c", "import copies; copies.snapshot('other')"], env=WITH_HELPERS))
        if not killed:
            os.kill(copy, signal.SIGCONT)
        first.communicate("\n")
    assert first.returncode == 0
    assert labels(trace.report()["processes"][-1]) == ["other"]


def test_a_worker_with_large_rises_after_small_ones_waits_for_its_turn(trace):
    checked(trace.record([PYTHON, PROGRAMS / "rival_for_turn.py"], env=WITH_HELPERS))
    _, worker = trace.report()["processes"]
    assert "loop" in [snapshot["reason"] for snapshot in worker["snapshots"]]
