"""However a process ends, its evidence is there."""

import os
import random
import signal
import subprocess
import time

import pytest

from tests.robustness.helpers import PROGRAMS, PYTHON, holding, names_on_path, quick_report
from tests.support import Trace, checked
from tests.support.waiting import eventually

MIB = 1 << 20


@pytest.mark.parametrize(
    ("how", "status", "ended", "exit_code"),
    [
        ("kill", -signal.SIGKILL, "killed", None),
        ("segfault", -signal.SIGSEGV, "killed", None),
        ("abort", -signal.SIGABRT, "killed", None),
        ("failed_exec", -signal.SIGKILL, "killed", None),
        ("return", 3, "exit", 3),
        ("_exit", 3, "exit", 3),
        ("quick_exit", 3, "exit", 3),
        ("daemon", 0, "exit", 0),
        ("exec", 0, "exec", None),
    ],
)
def test_every_event_up_to_the_end_is_reported(trace, program, how, status, ended, exit_code):
    assert trace.record([program("ending"), how]).returncode == status
    report = trace.report()
    process = report["processes"][0]
    assert (process["ended"], process["exit_code"], process["complete"]) == (ended, exit_code, True)
    assert holding(process) == (67, 6_700_000)
    (leak,) = report["leaks"]
    assert "hoard" in str(leak["path"])
    assert leak["bytes"] == 6_700_000 or ended != "killed"


def test_two_hundred_kills_at_random_moments_lose_nothing(tmp_path, program):
    chance = random.Random(5)
    counter = tmp_path / "counter"
    for attempt in range(200):
        trace = Trace(tmp_path / str(attempt))
        counter.write_bytes(bytes(8))
        with trace.recording([program("victim"), counter]) as victim:
            assert victim.stdout.readline() == "ready\n"
            time.sleep(chance.random() * 0.02)
            # With its group, the copy that is writing a snapshot dies too.
            (os.killpg if attempt % 2 else os.kill)(victim.pid, signal.SIGKILL)
            victim.wait()
        (process,) = quick_report(trace)["processes"]
        assert (process["ended"], process["complete"]) == ("killed", True), process["warnings"]
        counted = int.from_bytes(counter.read_bytes(), "little")
        blocks, size = holding(process)
        assert blocks in (counted, counted + 1)
        assert size == 200 * blocks
        assert holding(process, "churn") in [(0, 0), (1, 3000), (2, 6000)]


KILLS_NEWBORNS = """
import os, signal, time
for attempt in range(200):
    child = os.fork()
    if not child:
        signal.pause()
    time.sleep(attempt % 20 / 100_000)
    os.kill(child, signal.SIGKILL)
    os.wait()
"""


def test_a_child_killed_while_it_opens_its_log_leaves_no_damage(trace):
    checked(trace.record([PYTHON, "-c", KILLS_NEWBORNS]))
    report = quick_report(trace)
    assert report["warnings"] == []
    assert all(process["complete"] for process in report["processes"])


@pytest.mark.parametrize(("block", "complete"), [(8000, True), (200, False)])
def test_the_out_of_memory_killer_leaves_a_late_snapshot_and_the_path(trace, memory_group, block, complete):
    """Small blocks make the side table large, so the tracer gives it up before the end."""
    memory_group.limit(600 * MIB)
    done = trace.record([PYTHON, PROGRAMS / "hog.py", 2 * MIB, 1000, block], preexec_fn=memory_group.join)
    assert done.returncode == -signal.SIGKILL
    report = trace.report()
    (process,) = report["processes"]
    assert (process["ended"], process["complete"]) == ("killed", complete)
    assert "memory_limit" in [snapshot["reason"] for snapshot in process["snapshots"]]
    assert "hoard" in names_on_path(report["leaks"][0])
    assert (400 if complete else 200) * MIB < report["leaks"][0]["bytes"] < 600 * MIB
    assert memory_group.kills() == 1


def test_snapshots_do_not_push_a_program_over_its_limit(trace, memory_group):
    memory_group.limit(450 * MIB)
    done = trace.record([PYTHON, PROGRAMS / "crowded.py", 280], preexec_fn=memory_group.join)
    assert (checked(done).stdout, memory_group.kills()) == ("ok\n", 0)
    assert [snapshot["label"] for snapshot in trace.report()["processes"][0]["snapshots"]].count("crowded") == 2


def test_a_snapshot_that_needs_more_than_expected_is_given_up(trace, program, memory_group):
    memory_group.limit(120 * MIB)
    done = trace.record([program("tangle")], preexec_fn=memory_group.join)
    assert (checked(done).stdout, memory_group.kills()) == ("ok\n", 0)
    (process,) = trace.report()["processes"]
    assert "tangled" not in [snapshot["label"] for snapshot in process["snapshots"]]
    assert not list(trace.directory.glob("*.ltpart"))


def test_a_report_while_the_program_runs(trace, program):
    with trace.recording([program("ending"), "wait"], stdin=subprocess.PIPE) as running:
        assert running.stdout.readline() == "ready\n"
        (process,) = trace.report()["processes"]
        assert (process["ended"], process["complete"]) == ("running", True)
        assert holding(process) == (67, 6_700_000)
        running.communicate("\n")
    assert trace.report()["processes"][0]["ended"] == "exit"


BUSY = """
import os, time
os.fork()
while True:
    batch = [[] for _ in range(200)]
    time.sleep(0.002)
"""


def test_the_snapshot_command_reaches_every_running_process(trace):
    with trace.recording([PYTHON, "-c", BUSY]):
        eventually(lambda: len(list(trace.directory.glob("*.ltlog"))) == 2)
        checked(trace.tool("snapshot"))

        def all_have_answered():
            processes = trace.report()["processes"]
            assert [process["complete"] for process in processes] == [True, True]
            return all("request" in [each["reason"] for each in process["snapshots"]] for process in processes)

        eventually(all_have_answered)


def test_a_failure_that_was_survived_does_not_hide_a_higher_peak(trace):
    source = "import ctypes\nctypes.CDLL(None).malloc(ctypes.c_size_t((1 << 47) - 4096))\nbytearray(200 << 20)\n"
    (trace.directory.parent / "program.py").write_text(source)
    checked(trace.record([PYTHON, "program.py"]))
    text = checked(trace.tool("report")).stdout
    assert "OUT OF MEMORY" in text
    assert "PEAK   20" in text
