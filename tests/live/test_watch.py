"""`leaktrace watch`."""

import contextlib
import os
import pty
import re
import sys
from subprocess import PIPE

import pytest

from tests.support import TOOL, checked, compile_c, started
from tests.support.commands import TIMEOUT
from tests.support.waiting import eventually

GROWS = """
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
static void **kept;
int main(void)
{
    kept = calloc(100000, sizeof *kept);
    puts("ready");
    fflush(stdout);
    for (int i = 0; i < 100000 && !poll(&(struct pollfd){0, POLLIN}, 1, 5); i++)
        kept[i] = malloc(50000);
}
"""


@pytest.fixture
def growing(trace, tmp_path):
    with trace.recording([compile_c(GROWS, tmp_path, name="gr\x1bows")], stdin=PIPE) as program:
        program.stdout.readline()
        eventually(lambda: any(leak["path"] for leak in trace.report()["leaks"]))
        yield program


def test_without_a_terminal_each_change_is_a_line(trace, growing):
    with started([TOOL, "watch", trace.directory]) as watch:
        process, holder, limit = (watch.stdout.readline() for _ in range(3))
        later = watch.stdout.readline()
        growing.communicate(timeout=TIMEOUT)
        rest, errors = watch.stdout.read(), watch.stderr.read()

    assert re.match(rf"\d\d:\d\d:\d\d pid {growing.pid} \(gr\\x1bows\): resident [\d.]+ MiB, live .* on cpu\n", process)
    assert re.search(r": \+[\d.]+ .iB a minute, \+\d\d KiB a step, .* on cpu .*`kept`.*:12\n", holder)
    assert re.search(r"host memory: .* left of .*, which lasts \d.* at these rates\n", limit)
    assert later[9:] not in (process[9:], holder[9:], limit[9:])
    assert "is no longer recorded" in rest
    assert (watch.returncode, "any more" in errors) == (0, True)


def test_a_pipe_keeps_getting_lines_while_little_changes(trace, busy):
    with trace.recording([busy, "read"], stdin=PIPE) as program:
        program.stdout.readline()
        with started([TOOL, "watch", trace.directory, "--seconds", TIMEOUT]) as watch:
            lines = (line for line in watch.stdout if f"pid {program.pid}" in line)
            assert next(lines, None) and next(lines, None)


def test_a_steady_program_is_mentioned_once(trace, busy):
    with trace.recording([busy, "read"], stdin=PIPE) as program:
        program.stdout.readline()
        lines = checked(trace.tool("watch", "--seconds", 1.5)).stdout.splitlines()

    assert sum(f"pid {program.pid}" in line for line in lines) == 1
    assert not any("lasts" in line for line in lines)


def test_a_terminal_gets_a_screen(trace, growing):
    ours, theirs = pty.openpty()
    screen = b""
    with started([TOOL, "watch", trace.directory, "--seconds", 0], stdout=theirs, env={"TERM": "xterm"}) as watch:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while more := os.read(ours, 4096):
                screen += more
        assert watch.wait(TIMEOUT) == 0
    os.close(ours)

    assert screen.startswith(b"\033[H\033[J")
    assert re.search(rb"host memory.*resident.*`kept`", screen, re.DOTALL)
    assert b"\033ows" not in screen


def test_a_finished_trace_is_not_watched(trace):
    checked(trace.record(["true"]))
    done = trace.tool("watch")

    assert (done.returncode, done.stdout) == (2, "")
    assert "is running. `leaktrace report` reads it" in done.stderr


def test_a_ring_that_is_filling_gives_no_time_left(trace):
    program = """
import collections, select, sys
ring = collections.deque(maxlen=100_000)
while not select.select([sys.stdin], [], [], 0.005)[0]:
    ring.append(bytearray(2000))
"""
    with trace.recording([sys.executable, "-c", program], stdin=PIPE):
        eventually(lambda: list(trace.directory.glob("*.ltsnap")))
        eventually(lambda: any(finding.get("bounded") for finding in trace.report()["minor"]))
        assert "At this rate" not in checked(trace.tool("report")).stdout
        assert "ring" not in checked(trace.tool("watch", "--seconds", 0)).stdout
