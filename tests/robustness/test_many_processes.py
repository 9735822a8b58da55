"""Workers, ranks, hosts and runs that share one directory."""

import contextlib
import shutil
import socket
import subprocess

import pytest

from tests.robustness.helpers import PROGRAMS, PYTHON, disk_usage, holding, names_on_path, quick_report, unshare
from tests.support import LIBRARY, TOOL, Trace, checked, compile_c, leaktrace, run


def leakers(report, name):
    processes = {process["id"]: process for process in report["processes"]}
    return [processes[leak["process"]] for leak in report["leaks"] if name in names_on_path(leak)]


def commands(trace):
    return [process["command"][-1] for process in trace.report("--show-values")["processes"]]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_each_epochs_worker_is_blamed_for_its_own_leak_only(trace, method):
    assert checked(trace.record([PYTHON, PROGRAMS / "loader.py", method])).stdout == "9800.0\n"
    report = trace.report()
    assert all(process["complete"] for process in report["processes"])
    workers = leakers(report, "seen")
    assert len({worker["id"] for worker in workers} - {report["processes"][0]["id"]}) == 2
    for worker in workers:
        own = [entry["bytes"] for entry in worker["live_at_end"] if entry["function"] != "<import>"]
        assert sum(own) < 80_000_000  # the parent's ballast


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.mark.parametrize("nodes", [pytest.param(1, marks=pytest.mark.slow), 2])
def test_torchrun_ranks_share_a_directory(trace, nodes):
    launcher = [PYTHON, "-m", "torch.distributed.run", f"--nnodes={nodes}", f"--nproc-per-node={2 // nodes}"]
    launcher += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={free_port()}"]
    with contextlib.ExitStack() as stack:
        launchers = [
            stack.enter_context(
                trace.recording(
                    [*launcher, f"--node-rank={node}", PROGRAMS / "ddp.py"], env={"GLOO_SOCKET_IFNAME": "lo"}
                )
            )
            for node in range(nodes)
        ]
        for each in launchers:
            errors = each.communicate(timeout=600)[1]
            assert each.returncode == 0, errors
    report = trace.report()
    assert all(process["complete"] for process in report["processes"])
    assert sorted(process["rank"] for process in leakers(report, "everywhere")) == [0, 1]
    assert [process["rank"] for process in leakers(report, "only_here")] == [1]
    text = checked(trace.tool("report")).stdout
    assert "ranks 0-1" in text
    assert "rank 1" in text


@contextlib.contextmanager
def waiting(trace, command, **options):
    """Runs a command that ends with `ending wait`, from when it is ready until the block is left."""
    with trace.recording(command, stdin=subprocess.PIPE, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process
        process.communicate("\n")


@pytest.mark.parametrize("hosts", [["same", "same"], ["first", "second"]])
def test_containers_whose_pids_collide(trace, program, hosts):
    container = unshare("--pid", "--fork", "--mount-proc", "--uts")
    with contextlib.ExitStack() as stack:
        for host in hosts:
            script = f"hostname {host} && LD_PRELOAD={LIBRARY} exec {program('ending')} wait"
            stack.enter_context(waiting(trace, [*container, "sh", "-c", script], env={"LD_PRELOAD": None}))
    processes = trace.report()["processes"]
    assert [(each["pid"], each["host"], each["ended"]) for each in processes] == [(1, host, "exit") for host in hosts]
    assert [holding(process) for process in processes] == [(67, 6_700_000)] * 2
    assert processes[0]["id"] != processes[1]["id"]


def test_a_reused_directory_reports_the_latest_run(trace, program):
    trace.record([program("ending"), "kill"])
    checked(trace.record([program("steady"), "0"]))
    assert commands(trace) == ["0"]
    assert "earlier runs" in trace.report()["processes"][0]["warnings"][0]
    checked(trace.tool("gate"))


def test_a_worker_left_over_from_one_run_stays_out_of_the_next(trace, program):
    with waiting(trace, ["sh", "-c", f"exec 3<&0; {program('ending')} wait <&3 &"]) as launcher:
        launcher.wait()
        checked(trace.record([program("steady"), "0"]))
        assert commands(trace) == ["0"]


UNTRACED_SHELL = """
#include <stdlib.h>
int main(int argc, char **argv) { return unsetenv("LD_PRELOAD") || system(argv[1]); }
"""


def test_the_gate_judges_all_that_an_untraced_launcher_starts(trace, program):
    steps = "; ".join(f"LD_PRELOAD={LIBRARY} {program(name)}" for name in ("ending", "steady"))
    launcher = compile_c(UNTRACED_SHELL, trace.directory.parent, "-static")
    assert leaktrace("gate", "--", launcher, steps, cwd=trace.directory.parent).returncode == 1


def test_the_gate_leaves_out_a_run_that_was_already_under_way(trace, program):
    with waiting(trace, [program("ending"), "wait"]):
        checked(leaktrace("gate", "--", program("steady"), env={"LEAKTRACE_OUTPUT": trace.directory}))


def test_a_name_joins_processes_that_never_overlapped(trace, program):
    for name, argument in ("old", "1"), ("new", "2"), ("new", "3"):
        checked(trace.record([program("steady"), argument], env={"LEAKTRACE_RUN": name}))
    assert commands(trace) == ["2", "3"]


def test_names_keep_overlapping_runs_apart(trace, program):
    with waiting(trace, [program("ending"), "wait"], env={"LEAKTRACE_RUN": "old"}):
        checked(trace.record([program("steady"), "0"], env={"LEAKTRACE_RUN": "new"}))
        assert commands(trace) == ["0"]


def test_directories_of_several_hosts_can_be_copied_into_one(trace, tmp_path, program):
    for rank in range(2):
        local = Trace(tmp_path / f"host{rank}")
        local.record([program("ending"), "return"], env={"LEAKTRACE_RUN": "job", "RANK": rank})
        shutil.copytree(local.directory, trace.directory, dirs_exist_ok=True)
    report = trace.report()
    assert [process["rank"] for process in report["processes"]] == [0, 1]
    assert len(report["leaks"]) == 2
    assert len({leak["id"] for leak in report["leaks"]}) == 1


def test_a_thousand_short_processes_leave_a_small_trace(trace):
    done = checked(trace.record(["sh", "-c", "for i in $(seq 1000); do /bin/true; done"]))
    assert done.stderr == ""
    assert disk_usage(trace) < 10 << 20
    processes = quick_report(trace)["processes"]
    assert sum(process["command"] == ["/bin/true"] for process in processes) == 1000
    assert all(process["complete"] for process in processes)


def test_the_gate_lets_go_of_each_rank_and_names_the_one_that_differs(tmp_path):
    def gate(ranks):
        trace = Trace(tmp_path / str(ranks))
        checked(trace.record([PYTHON, PROGRAMS / "ranks.py", ranks]))
        # A child's peak starts at its parent's, so the parent must be a small one.
        measure = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
        return int(run([PYTHON, "-S", "-c", measure, TOOL, "gate", trace.directory]).stdout.split()[-1]), trace

    (few_kib, _), (many_kib, trace) = gate(20), gate(80)  # both have work for all of its threads
    assert (many_kib - few_kib) / 60 < 100
    text = checked(trace.tool("report")).stdout
    assert "ranks 0-79" in text
    assert "rank 7 differs" in text
    assert "Far from that: rank 7." in text
    assert "rank 7 differs" in trace.tool("gate").stdout
    assert len(text.splitlines()) < 50
