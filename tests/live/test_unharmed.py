"""What a visit must not do to a program: hang its children, or delay its timers."""

import errno
import sys
import time
from pathlib import Path

import pytest

from tests.live.test_attach import PROGRAMS, attach, refusal, unharmed
from tests.support import checked, compile_c, started
from tests.support.commands import TIMEOUT

pytestmark = pytest.mark.usefixtures("ptrace")

HOUR = 3600
# ctypes lets go of the GIL for the call, and the child needs it back.
FORKS_WITHOUT_THE_GIL = """
import ctypes, os, select, signal, sys
fork = ctypes.CDLL(None).fork
print("ready", flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    child = fork()
    if not child:
        os._exit(0)
    if not select.select([fd := os.pidfd_open(child)], [], [], 20)[0]:
        os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == 0
    os.close(fd)
"""


def test_a_child_that_is_forked_meanwhile_can_load_a_library(trace, tmp_path):
    slow = compile_c(PROGRAMS / "slow_malloc.c", tmp_path, "-shared", "-fPIC", name="slow.so")
    with unharmed([compile_c(PROGRAMS / "forks.c", tmp_path)], env={"LD_PRELOAD": slow}) as program:
        checked(attach(program.pid, trace))


def test_a_child_that_is_forked_meanwhile_can_take_the_gil(trace):
    with unharmed([sys.executable, "-c", FORKS_WITHOUT_THE_GIL]) as program:
        checked(attach(program.pid, trace))


@pytest.fixture(scope="module")
def waits(tmp_path_factory):
    return compile_c(PROGRAMS / "waits.c", tmp_path_factory.mktemp("waits"), "-D_GNU_SOURCE")


def blocked_call(pid):
    """Its number and arguments, once the main thread is blocked."""
    while (text := Path(f"/proc/{pid}/syscall").read_text()).startswith("running"):
        time.sleep(0.01)
    return [int(word, 0) for word in text.split()]


def time_out(pid, kind):
    """The seconds that the kernel was given for the wait."""
    argument = blocked_call(pid)[3 if kind == "sigtimedwait" else 4]
    if kind in ("epoll_wait", "epoll_pwait"):
        return argument / 1000
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(argument)
        return int.from_bytes(memory.read(8), "little") + int.from_bytes(memory.read(8), "little") / 1e9


@pytest.mark.skipif(not Path("/proc/self/sched").exists(), reason="this kernel does not say when a thread last ran")
@pytest.mark.parametrize("kind", ["epoll_wait", "epoll_pwait", "epoll_pwait2", "sigtimedwait", "semtimedop"])
def test_a_wait_starts_again_with_the_time_that_it_has_left(waits, trace, kind):
    began, left = time.monotonic(), HOUR
    with started([waits, kind, HOUR]) as program:
        try:
            program.stdout.readline()
            for _ in range(2):
                checked(attach(program.pid, trace, 0))
                before, left = left, time_out(program.pid, kind)
                assert HOUR - (time.monotonic() - began) <= left < before
        finally:
            program.terminate()
            program.wait(TIMEOUT)


def test_a_wait_whose_time_out_cannot_be_shortened_is_not_disturbed(waits, trace):
    with started([waits, "socket", 2]) as program:
        program.stdout.readline()
        blocked_call(program.pid)
        assert "ended before the tracer could start" in refusal(attach(program.pid, trace))
        assert program.stdout.read().split()[:2] == ["-1", str(errno.EAGAIN)]


def test_a_socket_without_a_time_out_is_no_obstacle(waits, trace):
    with started([waits, "socket", 0]) as program:
        program.stdout.readline()
        checked(attach(program.pid, trace))
        assert program.poll() is None
