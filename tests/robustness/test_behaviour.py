"""The program does what it does untraced."""

import ctypes.util
import os
import shutil

import pytest

from tests.robustness.helpers import PYTHON, holding
from tests.support import LIBRARY, ROOT, checked, run

PLANTED = (7, 7 * 123457)
# Only glibc's allocator is known to survive the "handlers" habit.
HABITS = ["children", "snapshots", "destructors", "fibers", "libraries"]
ALLOCATORS = ["jemalloc", "tcmalloc_minimal", "mimalloc"]


def outcome(done):
    return done.returncode, done.stdout, done.stderr


def allocator(name):
    return ctypes.util.find_library(name) or pytest.skip(f"lib{name} is not installed")


@pytest.mark.parametrize("habit", [*HABITS, "handlers"])
def test_an_awkward_program_sees_no_difference(trace, program, habit):
    command = [program("awkward"), habit]
    traced = trace.record(command)
    assert outcome(traced) == outcome(run(command))
    assert traced.stdout.endswith(f"{habit} done\n")
    processes = trace.report()["processes"]
    assert all(process["complete"] for process in processes)
    assert [holding(process) for process in processes] == [PLANTED] + [(0, 0)] * (len(processes) - 1)


@pytest.mark.parametrize("name", ALLOCATORS)
def test_an_allocator_after_the_tracer_is_traced_exactly(trace, program, name):
    command = [program("awkward"), *HABITS]
    traced = trace.record(command, env={"LD_PRELOAD": f"{LIBRARY}:{allocator(name)}"})
    assert outcome(traced) == outcome(run(command, env={"LD_PRELOAD": allocator(name)}))
    first = trace.report()["processes"][0]
    assert (first["complete"], holding(first)) == (True, PLANTED)


@pytest.mark.parametrize("name", ALLOCATORS)
def test_an_allocator_before_the_tracer_is_unharmed_and_the_trace_says_what_it_lacks(trace, program, name):
    command = [program("awkward"), *HABITS]
    traced = trace.record(command, env={"LD_PRELOAD": f"{allocator(name)}:{LIBRARY}"})
    assert outcome(traced) == outcome(run(command, env={"LD_PRELOAD": allocator(name)}))
    first = trace.report()["processes"][0]
    assert not first["complete"]
    assert "first in LD_PRELOAD" in first["warnings"][0]


def test_the_wrong_order_is_pointed_out_before_the_run_is_wasted(trace, program):
    preload = f"{allocator('jemalloc')}:{LIBRARY}"
    done = checked(trace.record([program("steady")], env={"LD_PRELOAD": preload, "LEAKTRACE_QUIET": None}))
    assert done.stderr.count("first in LD_PRELOAD") == 1
    assert trace.tool("gate").returncode == 2


def test_a_snapshot_that_falls_into_a_fork_is_skipped_not_waited_for(trace, program):
    assert checked(trace.record([program("fork_handlers")])).stdout == "ok\n"
    assert [snapshot["label"] for snapshot in trace.report()["processes"][0]["snapshots"]] == ["afterwards"]


def test_a_signal_handler_may_fork_in_the_middle_of_a_fork(trace, program):
    assert checked(trace.record([program("nested_fork")])).stdout == "ok\n"
    assert [process["complete"] for process in trace.report()["processes"]] == [True] * 3


PROFILED = """
import ctypes, collections, torch
kept_back, inherited = torch.ones(20_000_000), torch.ones(20_000_000)
libc, MADV_DONTFORK = ctypes.CDLL(None), 10
page = (kept_back.data_ptr() + 8191) & -4096
assert libc.madvise(ctypes.c_void_p(page), ctypes.c_size_t(4096), MADV_DONTFORK) == 0

model = torch.nn.Linear(8, 8)
with torch.profiler.profile(profile_memory=True, with_stack=True, record_shapes=True) as profile:
    for step in range(30):
        model(torch.ones(4, 8)).sum().backward()
print(sorted((e.key, e.count, e.self_cpu_memory_usage) for e in profile.key_averages() if e.key.startswith("aten::")))

getattr(libc, "leaktrace_snapshot", len)(b"label")
import os
for address in page, inherited.data_ptr() + 8192:
    if not os.fork():
        os._exit(libc.msync(ctypes.c_void_p(address & -4096), ctypes.c_size_t(4096), 1) != 0)
    print("unmapped in a child" if os.wait()[1] else "mapped in a child")
"""


def test_the_profiler_and_children_see_the_same_tensors(trace):
    traced = checked(trace.record([PYTHON, "-c", PROFILED]))
    assert traced.stdout == checked(run([PYTHON, "-c", PROFILED])).stdout
    assert "aten::addmm" in traced.stdout
    assert traced.stdout.endswith("\nunmapped in a child\nmapped in a child\n")
    assert all(process["complete"] for process in trace.report()["processes"])


@pytest.mark.slow
def test_a_parallel_make_builds_the_same_files(trace, tmp_path):
    build = tmp_path / "build"
    command = ["make", "-s", "-j4", "-C", ROOT, f"BUILD={build}", "CFLAGS=-O0"]
    results = []
    for runner in run, trace.record:
        done = checked(runner(command, env={"MAKEFLAGS": None}, timeout=1200))
        results.append((outcome(done), (build / "leaktrace").read_bytes(), (build / "libleaktrace.so").read_bytes()))
        shutil.rmtree(build)
    assert results[0] == results[1]
    processes = trace.report()["processes"]
    assert len(processes) > 100
    assert all(process["complete"] and process["ended"] in ("exit", "exec") for process in processes)


def failed_tests(done):
    return {line.split(" [")[0] for line in done.stdout.splitlines() if line.startswith(("FAIL: ", "ERROR: "))}


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["threading", "subprocess", "multiprocessing_fork", "gc", "signal", "os"])
def test_cpythons_own_tests_give_the_same_results(trace, suite):
    python = os.environ.get("LEAKTRACE_CPYTHON", PYTHON)
    if run([python, "-c", f"import importlib.util as u; assert u.find_spec('test.test_{suite}')"]).returncode:
        pytest.skip(f"set LEAKTRACE_CPYTHON to an interpreter that has test_{suite}")
    command = [python, "-m", "test", "-v", f"test_{suite}"]
    traced = trace.record(command, timeout=3600)
    assert "\nRan " in traced.stdout
    if traced.returncode:
        untraced = run(command, cwd=trace.directory.parent, timeout=3600)
        assert (traced.returncode, failed_tests(traced)) == (untraced.returncode, failed_tests(untraced))
    report = trace.report()
    assert report["warnings"] == []
    assert python in [process["command"][0] for process in report["processes"][1:]]
