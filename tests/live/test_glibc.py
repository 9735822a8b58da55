"""What is assumed of glibc's layouts. LEAKTRACE_GLIBC names a folder with another glibc's loader and libraries."""

import json
import os
import signal
from pathlib import Path

import pytest

from tests.live.test_attach import PROGRAMS, unharmed
from tests.recorder.sources import names_on
from tests.support import TOOL, checked, compile_c, started
from tests.support.commands import TIMEOUT

OTHER = os.environ.get("LEAKTRACE_GLIBC")
LINK = [f"-Wl,--dynamic-linker,{next(Path(OTHER).glob('ld-linux*'))}"] if OTHER else []
LIBRARIES = {"LD_LIBRARY_PATH": OTHER} if OTHER else {}


def report_of_attach(program, trace, **variables):
    with (
        unharmed([program], env={**LIBRARIES, **variables}) as process,
        started([TOOL, "attach", process.pid, "-o", trace.directory]) as tool,
    ):
        assert "until Ctrl-C" in tool.stderr.readline()
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "done\n"
        tool.send_signal(signal.SIGINT)
        tool.communicate(timeout=TIMEOUT)
    return trace.report()


def holders_in(trace):
    return json.loads(checked(trace.tool("why", "--format", "json")).stdout)["holders"]


def warns_of_layout(report):
    return any("layout" in warning for warning in report["processes"][0]["warnings"])


@pytest.mark.usefixtures("ptrace")
@pytest.mark.parametrize("tunables", ["", "glibc.malloc.hugetlb=2"])
def test_an_attach_finds_each_kind_of_older_block(trace, tmp_path, tunables):
    program = compile_c(PROGRAMS / "old_blocks.c", tmp_path, *LINK)
    report = report_of_attach(program, trace, GLIBC_TUNABLES=tunables)
    names = {name for holder in holders_in(trace) if holder["bytes"] > 2 << 20 for name in names_on(holder)}
    assert names >= {"in_main_heap", "in_threads_heap", "mapped", "aligned"}
    assert not warns_of_layout(report)


# As if most of the heap were in a form that cannot be read.
CLAIMS_MORE = """
#include <malloc.h>
struct mallinfo2 mallinfo2(void) { return (struct mallinfo2){.arena = 1 << 30}; }
"""


@pytest.mark.usefixtures("ptrace")
@pytest.mark.skipif(os.confstr("CS_GNU_LIBC_VERSION") < "glibc 2.33", reason="it has no mallinfo2")
def test_a_heap_that_is_not_all_found_gets_a_warning(trace, tmp_path):
    library = compile_c(CLAIMS_MORE, tmp_path, "-shared", "-fPIC", name="libclaims.so")
    program = compile_c(PROGRAMS / "old_blocks.c", tmp_path, *LINK)
    assert warns_of_layout(report_of_attach(program, trace, LD_PRELOAD=library))


# Stacks without guards join into one mapping, as those of glibc 2.42 and later do with them.
HOLDS_FROM_STACKS = """
#include <leaktrace.h>
#include <pthread.h>
#include <stdlib.h>
enum { THREADS = 6, STEPS = 30 };
static pthread_barrier_t turn;
static void *hold(void *unused)
{
    void *volatile blocks[STEPS];
    for (int step = 0; step <= STEPS; step++) {
        if (step < STEPS)
            blocks[step] = calloc(1, 50000);
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
    }
    return unused;
}
int main(void)
{
    pthread_attr_t settings;
    pthread_attr_init(&settings);
    pthread_attr_setstacksize(&settings, 32 << 20);
    pthread_attr_setguardsize(&settings, GUARD);
    pthread_barrier_init(&turn, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&(pthread_t){0}, &settings, hold, NULL);
    for (int step = 0; step < STEPS; step++) {
        pthread_barrier_wait(&turn);
        leaktrace_step();
        pthread_barrier_wait(&turn);
    }
    leaktrace_snapshot("last");
}
"""


@pytest.mark.parametrize("guard", [0, 4096])
def test_what_threads_hold_from_their_stacks_is_not_lost(trace, tmp_path, guard):
    checked(trace.record([compile_c(HOLDS_FROM_STACKS, tmp_path, f"-DGUARD={guard}", *LINK)], env=LIBRARIES))
    assert {holder["reach"] for holder in holders_in(trace) if holder["bytes"] >= 50000} == {"rooted"}
