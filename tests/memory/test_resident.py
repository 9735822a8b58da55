"""Resident memory of real programs."""

import sys
from pathlib import Path

import pytest

from tests.recorder.sources import names_on
from tests.support import checked

PROGRAM = Path(__file__).parent / "programs" / "resident.py"
MIB = 1 << 20


def record(trace, habit, **options):
    checked(trace.record([sys.executable, PROGRAM, habit], **options))
    return trace.report()


def parts_of(process):
    resident = process["resident"]
    parts = {part["name"]: part["bytes"] for part in resident["parts"]}
    assert sum(parts.values()) == pytest.approx(resident["bytes"], abs=1)
    assert parts.get("unexplained", 0) < 0.05 * resident["bytes"]
    return parts


def causes_of(process):
    return {cause["cause"]: cause for cause in process["resident"]["causes"]}


@pytest.mark.parametrize(("habit", "setting"), [("heap", "MALLOC_MMAP_THRESHOLD_"), ("arenas", "MALLOC_ARENA_MAX")])
def test_what_malloc_keeps_is_named_with_its_cure(trace, habit, setting):
    [process] = record(trace, habit)["processes"]
    assert parts_of(process)["allocator_free"] == pytest.approx(92 * MIB, rel=0.1)
    assert list(causes_of(process)) == [f"free_in_{habit}"]
    assert setting in checked(trace.tool("report")).stdout


def test_mapped_weights_are_counted_and_no_import_is_blamed(trace):
    [process] = record(trace, "weights")["processes"]
    [weights] = process["resident"]["mapped_files"]
    assert weights["name"].endswith("/weights.bin") and weights["bytes"] == 48 * MIB < parts_of(process)["files"]
    assert sum(site["bytes"] for site in process["resident"]["imports"]) < 24 * MIB


def test_a_mapped_data_set_that_is_not_read_is_no_part_of_the_peak(trace):
    [process] = record(trace, "memmap")["processes"]
    assert process["peaks"][0]["bytes"] < 32 * MIB


def test_addresses_that_were_never_touched_are_not_growth(trace):
    report = record(trace, "untouched")
    assert report["leaks"][0]["bytes_per_step"] == pytest.approx(MIB, rel=0.1)
    assert parts_of(report["processes"][0])["native"] > 50 * MIB
    assert not causes_of(report["processes"][0])


def test_a_librarys_own_allocator_is_charged_to_the_holder_of_its_wrappers(trace):
    [leak] = record(trace, "own_allocator")["leaks"]
    assert leak["cause"] == "own_allocator" and "wrappers" in names_on(leak)
    assert leak["bytes_per_step"] == pytest.approx(MIB, rel=0.2)


@pytest.mark.parametrize("habit", ["threads", "processes", "shared_segments"])
def test_a_growing_number_is_named(trace, habit):
    [(name, cause)] = causes_of(record(trace, habit)["processes"][0]).items()
    assert name == habit and cause["count"] > 25
    assert "Nothing grows" not in checked(trace.tool("report")).stdout


def test_workers_copy_a_list_and_the_job_counts_shared_pages_once(trace):
    report = record(trace, "workers")
    parent, *workers = report["processes"]
    copied = [parts_of(worker)["copied_on_write"] for worker in workers]
    assert len(copied) == 2 and min(copied) > 30 * MIB
    findings = [finding for finding in report["kept"] + report["leaks"] if finding["cause"] == "copy_on_write"]
    assert len(findings) == 2 and findings[0]["id"] == findings[1]["id"]
    assert "names = [" in findings[0]["sites"][0]["source"]
    [job] = report["resident"]
    assert job["processes"] == 3
    assert job["bytes"] == pytest.approx(parent["resident"]["bytes"] + sum(copied), rel=0.2)


TAKES_OVER_DESCRIPTORS = """\
import mmap, os, sys, time

mappings = [mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 1 + 2 * (number % 2)) for number in range(50_000)]
ballast = bytearray(b"x") * (200 << 20)
own, taken, began = os.open(__file__, os.O_RDONLY), None, time.monotonic()
while time.monotonic() < began + 3:
    response = [str(number) for number in range(200)]
    if sys.argv[1] == "True" and taken is None:
        for name in os.listdir("/proc/self/fd"):
            if os.path.realpath(f"/proc/self/fd/{name}").endswith("/smaps"):
                taken = os.dup2(own, int(name))
assert taken is None or os.lseek(taken, 0, os.SEEK_CUR) == 0
"""


@pytest.mark.parametrize("takes_over", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_census_in_slices_is_whole_and_reads_no_file_of_the_programs(trace, tmp_path, takes_over):
    (tmp_path / "server.py").write_text(TAKES_OVER_DESCRIPTORS)
    checked(trace.record([sys.executable, tmp_path / "server.py", takes_over]))
    [process] = trace.report()["processes"]
    assert takes_over or parts_of(process)["python"] > 200 * MIB
