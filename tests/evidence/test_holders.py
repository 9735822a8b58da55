"""A holder is named however slowly it grows, and blamed only for what it was seen to hold."""

import re
import subprocess
import sys

import pytest

from tests.evidence.checks import PROGRAMS, held_by, record
from tests.recorder.sources import names_on
from tests.support import ROOT, checked
from tests.support.waiting import eventually


def text_of(trace):
    return " ".join(checked(trace.tool("report")).stdout.split())


def test_a_servers_small_leak_is_named_with_its_line_and_the_time_left(trace):
    checked(record(trace, "small_requests.py", "floats", "terminate"))
    finding = held_by("latencies", trace.report()["minor"])
    assert finding["bytes_per_step"] == pytest.approx(110, rel=0.3) and finding["seconds_to_limit"] > 0
    shown = text_of(trace)
    assert shown.startswith("NO LEAK THAT FAILS THE GATE")
    assert re.search(r"local `latencies`: list.*culprit \S+ latencies.append.*memory runs out in \d", shown)


@pytest.mark.parametrize(("ending", "status"), [("terminate", 0), ("kill", 2)])
def test_a_list_of_old_objects_grows_by_the_request_and_a_shutdown_is_no_kill(trace, ending, status):
    checked(record(trace, "small_requests.py", "ids", ending))
    assert held_by("ids", trace.report()["minor"])["bytes_per_step"] == pytest.approx(2400, rel=0.2)
    assert trace.tool("gate").returncode == status


def test_a_container_that_let_go_is_not_blamed(trace):
    command = [sys.executable, "-B", PROGRAMS / "handed_on.py"]
    with trace.recording(command, stdin=subprocess.PIPE, env={"PYTHONPATH": ROOT / "python"}) as job:
        job.stdout.readline()
        eventually(lambda: "label" in [each["reason"] for each in trace.report()["processes"][0]["snapshots"]])
        job.communicate("\n")
    (leak,) = trace.report()["leaks"]
    assert "backlog" not in names_on(leak) and leak["bytes"] == pytest.approx(40e6, rel=0.05)


def test_names_that_differ_in_a_digit_are_two_holders(trace):
    checked(record(trace, "names_with_digits.py"))
    leaks = trace.report()["leaks"]
    for name, each in (("top1", 20_000), ("top5", 100_000)):
        leak = held_by(name, leaks)
        assert leak["bytes_per_step"] == pytest.approx(each, rel=0.05) and leak["frees_bytes"] <= leak["bytes"]


def test_a_window_whose_items_swell_is_not_told_to_get_a_bound(trace):
    checked(record(trace, "swelling_window.py"))
    leak = held_by("recent", trace.report()["leaks"])
    assert "Limit their size" in leak["advice"] and 2 * leak["frees_bytes"] > leak["snapshot_bytes"]


def test_a_worker_without_a_snapshot_shares_its_siblings_finding(trace):
    checked(record(trace, "brief_workers.py"))
    last = trace.report()["processes"][-1]
    for snapshot in trace.directory.glob(f"*-{last['pid']}-*.ltsnap"):
        snapshot.unlink()
    leaks = trace.report()["leaks"]
    assert len(leaks) == 3 and len({leak["id"] for leak in leaks}) == 1
    assert [leak["process"] for leak in leaks if "holder_seen_in" in leak] == [last["id"]]
    assert "The holder was seen in 2 of them" in text_of(trace) and "holder unknown" not in text_of(trace)


def test_why_shows_the_end_of_a_run_that_went_on_growing(trace, tmp_path):
    (tmp_path / "job.py").write_text("notes = []\nfor _ in range(160):\n    notes.append(bytearray(20000))\n")
    checked(trace.record([sys.executable, "job.py"]))
    assert "list, 160 items" in checked(trace.tool("why")).stdout


def test_a_small_leak_among_tensors_has_its_true_rate(trace):
    checked(record(trace, "small_beside_tensors.py"))
    assert held_by("log", trace.report()["minor"])["bytes_per_step"] == pytest.approx(99, rel=0.2)


def test_an_exception_that_is_raised_again_gets_advice_that_works(trace, tmp_path):
    (tmp_path / "job.py").write_text("""
error = ValueError()
def handle():
    upload = bytearray(100_000)
    raise error
for _ in range(60):
    try:
        handle()
    except ValueError:
        pass
""")
    checked(trace.record([sys.executable, "job.py"]))
    assert "raise error.with_traceback(None)" in held_by("error", trace.report()["leaks"])["advice"]


DEAD_TUPLES = """
import leaktrace
for step in range(10):
    for length in (12, 13, 14) * 150:
        tuple(n for n in range(length))
    leaktrace.step()
"""


def test_pythons_free_lists_are_no_leak_while_they_fill(trace):
    checked(trace.record([sys.executable, "-c", DEAD_TUPLES], env={"PYTHONPATH": ROOT / "python"}))
    assert trace.tool("gate").returncode == 0


def test_a_growing_tensor_is_held_by_its_variable_though_a_graph_has_the_last_one(trace):
    checked(record(trace, "key_queue.py"))
    assert held_by("queue", trace.report()["leaks"])["held_by"] == "python"


KEYWORDS = """
class Layer:
    def update(self, **options):
        return bytearray(5_000_000)
sessions, layer = {}, Layer()
for request in range(4):
    state = layer.update(**{f"option{request}": 1})
    sessions[f"user{request}"] = state
"""


def test_a_small_dict_is_not_blamed_on_the_call_whose_keywords_had_its_table_before(trace, tmp_path):
    (tmp_path / "keywords.py").write_text(KEYWORDS)
    checked(trace.record([sys.executable, tmp_path / "keywords.py"]))
    assert held_by("sessions", trace.report()["leaks"])["culprit"]["source"].startswith("sessions[")


LOADER = """
import torch
data = [(torch.ones(50, 64), row % 3) for row in range(96)]
model = torch.nn.Linear(64, 3)
optimizer = torch.optim.SGD(model.parameters())
loader = torch.utils.data.DataLoader(data, batch_size=8, num_workers=2)
for epoch in range(4):
    for rows, labels in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(rows).mean(1), labels).backward()
        optimizer.step()
"""


def test_the_weak_references_to_a_workers_batches_are_not_called_lost(trace, tmp_path):
    (tmp_path / "loader.py").write_text(LOADER)
    checked(trace.record([sys.executable, tmp_path / "loader.py"]))
    report = trace.report()
    assert all(each["cause"] for each in report["leaks"] + report["minor"] if each["reach"] == "unreachable")


HOOKS_ON_A_FIXTURE = """
import pytest, torch
@pytest.fixture(scope="module")
def model():
    return torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.ReLU())
@pytest.mark.parametrize("number", range(30))
def test_hidden(model, number):
    seen = {}
    def grab(module, inputs, output):
        seen["hidden"] = output.detach()
    model[1].register_forward_hook(grab)
    with torch.no_grad():
        model(torch.randn(1, 32))
    assert seen["hidden"].shape == (1, 64)
"""


def test_the_runners_list_of_tests_is_not_blamed_for_a_fixtures_hooks(trace, tmp_path):
    (tmp_path / "test_hooks.py").write_text(HOOKS_ON_A_FIXTURE)
    checked(trace.record([sys.executable, "-B", "-m", "pytest", "test_hooks.py"], cwd=tmp_path))
    (leak,) = trace.report()["leaks"]
    assert "register_forward_hook(grab)" in leak["culprit"]["source"] and leak["also_held_by"] == []
