"""Programs with neither Python nor PyTorch."""

import re

import pytest

from tests.recorder.sources import held_at_end, line_of
from tests.support import LIBRARY, checked, compile_c, run

STEPS = 60
BLOCK = 100_000
HEADERS = """\
#include <leaktrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
"""
LOOP = (
    HEADERS
    + f"""
struct job {{
    struct job *next;
    char payload[{BLOCK} - sizeof(void *)];
}};
struct job *finished_jobs;

__attribute__((noinline)) struct job *make_job(void)
{{
    struct job *job = malloc(sizeof *job); // site
    memset(job, 0, sizeof *job);
    return job;
}}

int main(void)
{{
    for (int step = 0; step < {STEPS}; step++) {{
        char *scratch = malloc(200);
        struct job *job = make_job();
        FINISH;
        free(scratch);
    }}
    puts("done");
}}
"""
)
FREE, LOSE, KEEP = "free(job)", "(void)job", "job->next = finished_jobs, finished_jobs = job"


def record(trace, source, *flags):
    checked(trace.record([compile_c(source, trace.directory.parent, *flags)]))
    report = trace.report()
    (process,) = report["processes"]
    assert process["complete"] and process["ended"] == "exit"
    return report, process


def test_a_healthy_loop_gets_its_steps_and_passes(trace):
    report, process = record(trace, LOOP, f"-DFINISH={FREE}")
    assert (process["step_source"], process["steps"], process["verdict"]) == ("inferred", STEPS, "steady")
    assert report["leaks"] == report["pinned"] == []
    assert held_at_end(process, "make_job") == (0, 0)
    checked(trace.tool("gate"))


@pytest.mark.parametrize("flags", [(), ("-fno-pie", "-no-pie")], ids=["pie", "no-pie"])
def test_marked_steps_replace_inferred_ones_and_are_harmless_untraced(trace, tmp_path, flags):
    finish = f'{FREE}; if (step % 2) leaktrace_step(); if (step == 41) leaktrace_snapshot("late")'
    _, process = record(trace, LOOP, f"-DFINISH={finish}", *flags)
    assert (process["step_source"], process["steps"]) == ("marked", STEPS // 2)
    assert [each["step"] for each in process["snapshots"] if each["label"] == "late"] == [21]
    assert checked(run([tmp_path / "program"])).stdout == "done\n"


def test_a_stripped_program_gets_its_lines_from_its_debug_file(trace, tmp_path):
    program = compile_c(LOOP, tmp_path, f"-DFINISH={KEEP}")
    checked(run(["objcopy", "--only-keep-debug", program, "program.debug"], cwd=tmp_path))
    checked(run(["objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", program], cwd=tmp_path))
    checked(trace.record([program]))
    (leak,) = trace.report()["leaks"]
    assert (leak["sites"][0]["function"], leak["sites"][0]["line"]) == ("make_job", line_of(LOOP, "// site"))
    assert "finished_jobs" in [hop["name"] for hop in leak["path"]]


def test_a_lost_block_is_blamed_on_its_allocation(trace):
    report, process = record(trace, LOOP, f"-DFINISH={LOSE}")
    (leak,) = report["leaks"]
    assert (leak["held_by"], leak["reach"]) == ("native", "unreachable")
    assert leak["bytes_per_step"] == pytest.approx(BLOCK, rel=0.1)
    for place in leak["sites"][0], leak["culprit"]:
        assert place["file"].endswith("program.c")
        assert (place["function"], place["line"]) == ("make_job", line_of(LOOP, "// site"))
    assert held_at_end(process, "make_job") == (STEPS, STEPS * BLOCK)
    assert trace.tool("gate").returncode == 1


def test_a_growing_global_is_named_by_its_symbol(trace):
    report, _ = record(trace, LOOP, f"-DFINISH={KEEP}")
    (leak,) = report["leaks"]
    assert (leak["held_by"], leak["reach"]) == ("native", "rooted")
    assert any("finished_jobs" in f"{hop['name']} {hop['object']}" for hop in leak["path"][:2])


def test_a_report_needs_no_binary_and_invents_no_symbols(trace, tmp_path):
    record(trace, LOOP, f"-DFINISH={LOSE}")
    program = tmp_path / "program"
    for replace in program.unlink, lambda: compile_c(LOOP.replace("make_job", "other"), tmp_path, f"-DFINISH={FREE}"):
        replace()
        report = trace.report()
        (leak,) = report["leaks"]
        assert leak["bytes_per_step"] == pytest.approx(BLOCK, rel=0.1)
        assert leak["sites"][0]["line"] is None and leak["sites"][0]["function"] != "other"
        assert any(str(program) in warning for warning in report["processes"][0]["warnings"])


def test_the_library_needs_nothing_but_libc(trace, tmp_path):
    needed = re.findall(r"\(NEEDED\).*\[(.*?)\.so", checked(run(["readelf", "-dW", LIBRARY])).stdout)
    assert "libc" in needed and set(needed) <= {"libc", "libdl", "libpthread", "ld-linux-x86-64", "ld-linux-aarch64"}
    done = trace.record([compile_c(LOOP, tmp_path, f"-DFINISH={FREE}")], env={"LD_BIND_NOW": "1"})
    assert (done.returncode, done.stdout, done.stderr) == (0, "done\n", "")


def test_without_a_loop_it_is_judged_by_time(trace):
    # No statement runs twice. It sleeps for the least time that is judged, and a slow machine only adds to that.
    statements = f"    memset(malloc({BLOCK}), 0, {BLOCK}); usleep(50000);\n" * 30
    report, process = record(trace, f"{HEADERS}int main(void)\n{{\n{statements}}}\n")
    assert (process["step_source"], process["steps"], process["verdict"]) == ("none", 0, "grows")
    assert report["leaks"][0]["bytes_per_second"] > 0
    assert trace.tool("gate", "--max-growth", "1KiB/min").returncode == 1
    checked(trace.tool("gate", "--max-growth", "1GiB/min"))


def test_warmup_leaves_out_a_cache_that_fills(trace):
    finish = f"if (step < 45) {KEEP}; else {FREE}; leaktrace_step()"
    report, _ = record(trace, LOOP, f"-DFINISH={finish}")
    assert report["leaks"] == [] and [kept["why_kept"] for kept in report["kept"]] == ["levelled_off"]
    assert trace.report("--warmup", 45)["kept"] == []
    checked(trace.tool("gate", "--warmup", 45))
    assert trace.tool("gate", "--warmup", STEPS).returncode == 2


@pytest.mark.parametrize("pause", [0, 25_000], ids=["short", "long"])
def test_a_program_that_is_not_the_users_is_counted_at_once_and_unwound_if_it_lasts(trace, tmp_path, pause):
    (tmp_path / "site-packages").mkdir()
    checked(trace.record([compile_c(LOOP, tmp_path / "site-packages", f"-DFINISH={LOSE}; usleep({pause})")]))
    (process,) = trace.report()["processes"]
    assert held_at_end(process, "make_job") == (STEPS, STEPS * BLOCK)
    if pause:
        assert (process["step_source"], process["verdict"]) == ("inferred", "grows")
        assert process["steps"] in (STEPS - 1, STEPS)


WRAPPED = """
static void *xmalloc(size_t size) { return memset(malloc(size), 1, size); }
static char *parse(void) { return xmalloc(100000); } // asks
int main(void)
{
    for (int step = 0; step < 40; step++)
        if (!parse()[step]) // drops
            return 1;
}
"""


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_a_block_that_is_lost_through_a_wrapper_names_its_callers(trace, tmp_path, level):
    source = HEADERS + WRAPPED
    checked(trace.record([compile_c(source, tmp_path, level)]))
    [leak] = trace.report()["leaks"]
    asks, drops = (line_of(source, mark) for mark in ("// asks", "// drops"))
    assert leak["culprit"]["evidence"].endswith(f"called from program.c:{asks}, from program.c:{drops}")
