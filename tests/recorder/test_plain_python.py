"""A Python program without PyTorch: its finding, that finding's id, and `why`."""

import json
import sys

import pytest

from tests.recorder.sources import line_of, names_on
from tests.support import Trace, checked

# The process is at its largest before the loop, which must still get a snapshot of its own.
PROGRAM = """\
import ctypes

table = bytearray(9_000_000)  # large
ctypes.PyDLL(None).leaktrace_snapshot(b"loaded")
del table


def handle(size):
    return bytearray(size)  # site


def main():
    responses = []
    for number in range(40):
        response = handle(100_000 + number)
        responses.append(response)  # culprit
        str(number)


main()
"""


def record(directory, source):
    directory.mkdir(exist_ok=True)
    (directory / "serve.py").write_text(source)
    trace = Trace(directory / "trace")
    checked(trace.record([sys.executable, "serve.py"]))
    return trace


def only_leak(trace):
    (leak,) = trace.report()["leaks"]
    return leak


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    return record(tmp_path_factory.mktemp("served"), PROGRAM)


def test_a_list_that_is_gone_by_exit_is_named(served):
    leak = only_leak(served)
    assert (leak["held_by"], leak["reach"], leak["steps"]) == ("python", "rooted", 40)
    assert "responses" in names_on(leak)
    assert leak["sites"][0]["line"] == line_of(PROGRAM, "# site")
    assert leak["culprit"]["line"] == line_of(PROGRAM, "# culprit")


def test_an_id_survives_moved_lines_another_directory_and_other_sizes(served, tmp_path):
    edited = "# A new comment.\n\n" + PROGRAM.replace("    for", "    unrelated = {}\n    for").replace("100_", "300_")
    before, after = only_leak(served), only_leak(record(tmp_path, edited))
    assert after["culprit"]["line"] == before["culprit"]["line"] + 3
    assert after["id"] == before["id"]


def test_another_holder_has_another_id(served, tmp_path):
    assert only_leak(record(tmp_path, PROGRAM.replace("responses", "backlog")))["id"] != only_leak(served)["id"]


def test_why_reads_the_latest_snapshot_or_the_labelled_one(served):
    def largest(*question):
        return json.loads(checked(served.tool("why", "--format", "json", *question)).stdout)["holders"][0]

    assert "responses" in names_on(largest("--site", f"serve.py:{line_of(PROGRAM, '# site')}"))
    assert served.tool("why", "--name", "table", "--site", "serve.py").returncode == 1
    table = largest("--label", "loaded")
    assert "table" in names_on(table)
    assert table["bytes"] == pytest.approx(9_000_000, rel=0.01)
    assert table["sites"][0]["line"] == line_of(PROGRAM, "# large")


def test_why_names_a_label_that_no_snapshot_has(served):
    done = served.tool("why", "--label", "misspelt")
    assert done.returncode == 2 and "misspelt" in done.stderr


@pytest.mark.parametrize(("maxsize", "status"), [(50, 0), (0, 1)])
def test_a_queue_that_is_filling_fails_the_gate_only_if_unbounded(maxsize, status, tmp_path):
    source = PROGRAM.replace("responses = []", f"responses = queue.Queue({maxsize})").replace(".append(", ".put(")
    trace = record(tmp_path, "import queue\n" + source)
    assert trace.tool("gate").returncode == status


def test_a_bounded_deque_does_not_excuse_an_unbounded_one_inside_it(tmp_path):
    source = PROGRAM.replace("responses = []", "responses = deque([deque()], 2)").replace(".append(", "[0].append(")
    trace = record(tmp_path, "from collections import deque\n" + source)
    assert trace.tool("gate").returncode == 1
