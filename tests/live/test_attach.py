"""`leaktrace attach`, on processes that these tests start."""

import contextlib
import json
import os
import random
import re
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE

import pytest

from tests.support import LIBRARY, TOOL, Trace, checked, compile_c, leaktrace, run, started
from tests.support.commands import TIMEOUT
from tests.support.waiting import eventually

PROGRAMS = Path(__file__).parent / "programs"
JOBS = ["allocate", "compute", "epoll", "sleep", "read", "signal", "load", "fork", "thread"]
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
WAITS = '#include <stdio.h>\nint main(void) { puts("ready"); fflush(stdout); return getchar() != EOF; }'
FILTERS_ITSELF = """
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
__attribute__((constructor)) static void filter(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow});
}
"""
LEAKS_INTO_AN_OLD_TABLE = """
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
static void **table;
int main(void)
{
    table = calloc(100000, sizeof *table);
    puts("ready");
    fflush(stdout);
    for (int i = 0; i < 100000 && !poll(&(struct pollfd){0, POLLIN}, 1, 2); i++)
        table[i] = malloc(40000);
}
"""
# Within dl_iterate_phdr, the main thread is at no safe point, and keeps a visitor from loading the tracer.
LEAVES = """
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
static int is_stopped(void)
{
    struct rusage usage;
    static long first = -1;
    getrusage(RUSAGE_THREAD, &usage);
    first = first < 0 ? usage.ru_nvcsw : first;
    return usage.ru_nvcsw > first + 2;
}
static int has_visitor(void)
{
    struct stat tasks;
    return !stat("/proc/self/task", &tasks) && tasks.st_nlink > 4;
}
static int leave(struct dl_phdr_info *object, size_t size, void *unused)
{
    puts("ready");
    fflush(stdout);
    while (!MOMENT())
        continue;
    LEAVE;
}
static void *rest(void *unused) { pause(); }
int main(void)
{
    if (MOMENT == has_visitor)
        pthread_create(&(pthread_t){0}, NULL, rest, NULL);
    dl_iterate_phdr(leave, NULL);
}
"""

pytestmark = pytest.mark.usefixtures("ptrace")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")


@contextlib.contextmanager
def unharmed(command, **options):
    """A program that runs until its input closes, and must then exit 0 without a complaint."""
    with started(command, stdin=PIPE, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process
        process.rest, errors = process.communicate(timeout=TIMEOUT)
    assert (process.returncode, errors) == (0, "")


def attach(pid, trace, seconds=0.05):
    return leaktrace("attach", pid, "-o", trace.directory, "--seconds", seconds)


def is_left_alone(pid):
    """No visitor is there, and no file of a trace is mapped."""
    names = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            names.append((task / "comm").read_text())
    return "leaktrace\n" not in names and not re.search(r"\.lt[a-z]+", Path(f"/proc/{pid}/maps").read_text())


def refusal(done):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


def stop_copies_of(pid):
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in children.read_text().split():
                if Path(f"/proc/{child}/oom_score_adj").read_text() == "1000\n":  # it has begun its walk
                    os.kill(int(child), signal.SIGSTOP)


def test_a_slow_snapshot_does_not_prolong_the_recording(trace):
    with unharmed([sys.executable, PROGRAMS / "worker.py"]) as worker:
        with started([TOOL, "attach", worker.pid, "-o", trace.directory, "--seconds", 1]) as tool:
            tool.stderr.readline()
            stop_copies_of(worker.pid)
            text = tool.communicate(timeout=100)[0]  # a copy is given two minutes
        eventually(lambda: is_left_alone(worker.pid))
    assert "No snapshot could be taken" not in text and "No tensors" not in text


def test_older_tensors_are_listed_and_then_the_leak_is_found(trace):
    with unharmed([sys.executable, PROGRAMS / "worker.py"]) as worker:
        with started([TOOL, "attach", worker.pid, "-o", trace.directory]) as tool:
            assert "until Ctrl-C" in tool.stderr.readline()
            eventually(lambda: trace.report()["processes"][0]["steps"] >= 30)
            tool.send_signal(signal.SIGINT)
            text = tool.communicate(timeout=TIMEOUT)[0]
        eventually(lambda: is_left_alone(worker.pid))
    at_once, report = text.split("LEAK 1 of 1")

    assert (tool.returncode, worker.rest) == (0, f"{2048 * 1024}\n")
    assert re.search(r"8\.0 MiB +cpu +embeddings in worker\.py: dict.*before the attach", at_once)
    assert re.search(r"culprit .*worker\.py:18 +history\.append", report)
    assert "Where its older memory was allocated is unknown" in report
    assert "free in malloc's" not in report  # as older blocks look
    assert trace.report()["processes"][0]["ended"] == "detached"
    (holder,) = json.loads(checked(trace.tool("why", "--name", "old_loss", "--format", "json")).stdout)["holders"]
    assert holder["bytes"] >= 8 << 20
    assert "grad_fn" in [hop["edge"] for hop in holder["path"]]


def test_steps_are_counted_after_an_attach_in_the_middle_of_a_backward_pass(trace):
    with (
        unharmed([sys.executable, PROGRAMS / "in_backward.py"]) as worker,
        started([TOOL, "attach", worker.pid, "-o", trace.directory]) as tool,
    ):
        assert "until Ctrl-C" in tool.stderr.readline()
        print(file=worker.stdin, flush=True)
        assert worker.stdout.readline() == "trained\n"
        tool.send_signal(signal.SIGINT)
        tool.communicate(timeout=TIMEOUT)
    process = trace.report()["processes"][0]
    assert (process["steps"], process["autograd"]["backward_passes"]) == (40, 40)


def test_a_block_in_an_older_table_is_not_taken_for_lost(trace, tmp_path):
    with unharmed([compile_c(LEAKS_INTO_AN_OLD_TABLE, tmp_path)]) as program:
        for _ in range(2):
            with started([TOOL, "attach", program.pid, "-o", trace.directory]) as tool:
                tool.stderr.readline()
                eventually(lambda: trace.report()["leaks"])
                tool.terminate()
                assert tool.wait(TIMEOUT) == 0
            report = trace.report()
            (leak,) = report["leaks"]
            assert [process["ended"] for process in report["processes"]] == ["detached"]
            assert (leak["reach"], leak["sites"][0]["line"], leak["path"][1]["name"]) == ("rooted", 12, "table")


@pytest.mark.parametrize("job", JOBS)
def test_the_only_thread_is_borrowed_without_noticing(busy, trace, job):
    with unharmed([busy, job]) as program:
        checked(attach(program.pid, trace))
        checked(attach(program.pid, trace))


@pytest.mark.parametrize("times", [3, pytest.param(200, marks=pytest.mark.slow)])
def test_a_busy_program_is_attached_to_again_and_again(busy, tmp_path, times):
    with unharmed([busy]) as program:
        for number in range(times):
            trace = Trace(tmp_path / str(number))
            checked(attach(program.pid, trace))
            (process,) = trace.report()["processes"]
            assert process["complete"] and process["snapshots"]
        eventually(lambda: is_left_alone(program.pid))


@pytest.mark.slow
def test_pytorch_is_attached_to_again_and_again(tmp_path):
    with unharmed([sys.executable, PROGRAMS / "worker.py"]) as worker:
        for number in range(10):
            assert "embeddings" in checked(attach(worker.pid, Trace(tmp_path / str(number)))).stdout


@pytest.mark.parametrize("times", [6, pytest.param(100, marks=pytest.mark.slow)])
@pytest.mark.parametrize("job", ["epoll", "all"])
def test_the_program_outlives_a_tool_that_is_killed(busy, tmp_path, job, times):
    chance = random.Random(0)
    with unharmed([busy, job]) as program:
        for number in range(times):
            with started([TOOL, "attach", program.pid, "-o", tmp_path / str(number)]):
                time.sleep(0.4 * chance.random() ** 2)
        eventually(lambda: attach(program.pid, Trace(tmp_path / "last")).returncode == 0)
        eventually(lambda: is_left_alone(program.pid))


def test_git_ignores_the_directory_that_an_attach_makes(busy, trace):
    with unharmed([busy, "sleep"]) as program:
        checked(attach(program.pid, trace))
    assert (trace.directory / ".gitignore").read_text() == "*\n"


def test_a_program_that_exits_ends_the_attach(busy, trace):
    with started([busy, "allocate"], stdin=PIPE) as program:
        program.stdout.readline()
        with started([TOOL, "attach", program.pid, "-o", trace.directory]) as tool:
            tool.stderr.readline()
            program.communicate(timeout=TIMEOUT)
            assert (program.returncode, tool.wait(TIMEOUT)) == (0, 0)
    assert trace.report()["processes"][0]["ended"] == "exit"


@pytest.mark.parametrize(
    ("leaving", "words"), [("_exit(0)", "ended before the tracer"), ('execlp("cat", "cat", NULL)', "called exec")]
)
@pytest.mark.parametrize("moment", ["is_stopped", "has_visitor"])
def test_a_program_that_leaves_meanwhile_is_said_to_have_left(trace, tmp_path, moment, leaving, words):
    flags = ["-D_GNU_SOURCE", f"-DMOMENT={moment}", f"-DLEAVE={leaving}"]
    with started([compile_c(LEAVES, tmp_path, *flags)], stdin=PIPE) as program:
        program.stdout.readline()
        assert words in refusal(attach(program.pid, trace))


def test_a_program_that_is_still_loading_is_not_called_static(busy, trace, tmp_path):
    os.mkfifo(tmp_path / "never.so")
    with started([busy], env={"LD_PRELOAD": tmp_path / "never.so"}) as program:
        assert "is still loading its libraries" in refusal(attach(program.pid, trace))


def test_a_pid_that_is_no_process_is_refused(busy, trace):
    with unharmed([busy]) as program:
        eventually(lambda: len(os.listdir(f"/proc/{program.pid}/task")) > 1)
        thread = sorted(map(int, os.listdir(f"/proc/{program.pid}/task")))[1]
        assert f"Its process is {program.pid}" in refusal(attach(thread, trace))
    assert f"there is no running process {program.pid}" in refusal(attach(program.pid, trace))
    assert "'web' is not a pid" in refusal(attach("web", trace))
    assert not trace.directory.exists()


@pytest.mark.parametrize(
    ("source", "flags", "words"),
    [(WAITS, ["-static"], "is a static program"), (FILTERS_ITSELF + WAITS, [], "seccomp filter of its own")],
    ids=["static", "seccomp"],
)
def test_a_program_that_cannot_take_the_tracer_is_refused(trace, tmp_path, source, flags, words):
    with unharmed([compile_c(source, tmp_path, *flags)]) as program:
        assert words in refusal(attach(program.pid, trace))
    assert not trace.directory.exists()


def test_a_stopped_program_is_refused(busy, trace):
    with unharmed([busy, "read"]) as program:
        program.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, program.pid, os.WSTOPPED)
        assert "kill -CONT" in refusal(attach(program.pid, trace))
        program.send_signal(signal.SIGCONT)


def test_a_traced_program_is_refused(busy, trace, tmp_path):
    with trace.recording([busy, "read"], stdin=PIPE) as program:
        program.stdout.readline()
        assert f"`snapshot` on {trace.directory}" in refusal(attach(program.pid, Trace(tmp_path / "second")))


def test_a_program_in_another_container_is_refused(busy, trace):
    if run(["unshare", "--pid", "--fork", "true"]).returncode:
        pytest.skip("no pid namespace can be made here")
    with unharmed(["unshare", "--pid", "--fork", busy, "read"]) as outer:
        inner = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
        assert "kubectl exec" in refusal(attach(inner, trace))


@pytest.fixture
def public(busy):
    """A folder with the tool and a program, which any user can run."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for file in (TOOL, LIBRARY, busy):
            shutil.copy(file, folder)
        yield Path(folder)


@as_root
def test_another_users_program_is_refused(busy, public):
    with unharmed([busy, "read"]) as program:
        done = run([public / "leaktrace", "attach", program.pid], cwd=public, **NOBODY)
    assert "belongs to user 0. Run leaktrace as that user, or with sudo" in refusal(done)


@as_root
def test_under_sudo_the_program_can_write_its_trace(public):
    (public / "private").mkdir(mode=0o700)
    with unharmed([public / "program", "allocate"], cwd=public, **NOBODY) as program:
        command = [public / "leaktrace", "attach", program.pid, "--seconds", 0.05, "-o"]
        assert "choose one that it can use" in refusal(run([*command, public / "private" / "trace"]))
        assert "was left running" in checked(run([*command, public / "trace"])).stdout
