"""What the report says of a pile's use, from real reads and backward passes."""

import signal
import sys

import pytest

from tests.cli.cases import unwrapped
from tests.evidence.checks import (
    PROGRAMS,
    assert_joined_is_used_and_unread_leaks,
    assert_only_unused_graphs_leak,
    held_by,
    piles,
    record,
)
from tests.recorder.sources import line_of
from tests.support import checked


def test_a_list_that_is_joined_is_kept_and_an_unread_one_leaks(trace):
    checked(record(trace, "collecting.py", "main"))
    assert_joined_is_used_and_unread_leaks(trace.report())
    text = unwrapped(checked(trace.tool("report", "--all")).stdout)
    line = line_of((PROGRAMS / "collecting.py").read_text(), "return torch.cat")
    assert "never read again" in text and f"read at collecting.py:{line}" in text


def test_reads_survive_a_kill(trace):
    assert record(trace, "collecting.py", "killed").returncode == -signal.SIGKILL
    assert_joined_is_used_and_unread_leaks(trace.report())


@pytest.mark.parametrize("place", ["thread", "worker"])
def test_reads_are_seen_off_the_main_thread(trace, place):
    checked(record(trace, "collecting.py", place))
    assert_joined_is_used_and_unread_leaks(trace.report())


def test_graphs_leak_only_if_no_backward_pass_uses_them(trace):
    checked(record(trace, "graphs.py", "cpu"))
    assert_only_unused_graphs_leak(trace.report())
    done = trace.tool("gate")
    assert done.returncode == 1 and "No backward pass used these graphs" in unwrapped(done.stdout)


def test_each_way_of_taking_the_data_out_is_a_read(trace):
    checked(record(trace, "escaping.py"))
    found = piles(trace.report())
    for variable in ("saved", "pickled", "arrays", "lists", "items", "shared", "capsules", "scripted"):
        pile = held_by(variable, found)
        assert pile["use"] == "read" and variable in pile["read_at"]["source"], variable


# Each of these makes every pile's use unknown, so they cannot share a program.
@pytest.mark.parametrize(
    "command",
    [
        "by_address.py",
        "aliased.py dlpack",
        "compiled.py fused",
        pytest.param("aliased.py numpy", marks=pytest.mark.slow),
        pytest.param("compiled.py inductor", marks=pytest.mark.slow),
    ],
)
def test_what_is_read_without_an_operator_is_not_called_unread(trace, tmp_path, command):
    checked(record(trace, *command.split(), env={"TORCHINDUCTOR_CACHE_DIR": tmp_path / "torchinductor_cache"}))
    assert held_by("outputs", piles(trace.report()))["use"] != "never_read"


def test_arrays_that_numpy_joins_or_saves_are_used(trace):
    checked(record(trace, "collecting_arrays.py"))
    report = trace.report()
    for variable in ("aliases", "copies", "rows", "tensor_rows", "zipped", "saved"):
        pile = held_by(variable, report["kept"])
        assert pile["why_kept"] == "used" and variable in pile["read_at"]["source"], variable
    assert report["leaks"] == [held_by("unread", report["leaks"])] and report["leaks"][0]["use"] == "unknown"


@pytest.mark.parametrize(("asked", "where"), [("all", "kept"), ("none", "leaks")])
def test_the_models_of_an_ensemble_are_used(trace, asked, where):
    checked(record(trace, "folds.py", asked))
    report = trace.report()
    assert held_by("models", report[where]) and len(report["leaks"]) == (where == "leaks")


@pytest.mark.parametrize("kind", ["filled", "normalized", "shared", "buffer", "bytes", "tensors", "arrays"])
def test_items_are_used_wherever_they_were_made(trace, kind):
    checked(record(trace, "filled_and_fetched.py", kind))
    report = trace.report()
    assert report["leaks"] == [] and held_by("rows", report["kept"])["why_kept"] == "used"


def test_unused_graphs_fail_although_their_outputs_outweigh_them(trace):
    checked(record(trace, "samples_with_graphs.py", "attached"))
    (leak,) = trace.report()["leaks"]
    assert leak == held_by("samples", [leak]) and (leak["graphs"], leak["use"]) == (True, "never_read")
    assert ".detach()" in leak["advice"]


def test_a_few_items_among_many_steps_are_still_named(trace):
    checked(record(trace, "samples_with_graphs.py", "detached"))
    report = trace.report()
    assert report["leaks"] == [] and held_by("samples", report["minor"])["repeats"]["count"] == 8


def test_recycled_tuples_are_not_credited_to_a_graph_that_was_dropped(trace):
    checked(record(trace, "solver.py"))
    report = trace.report()
    assert report["leaks"] == [] and all(each["held_by"] != "ctx_attribute" for each in report["minor"])


FAILS_AFTERWARDS = """
import torch
def check(device):
    if device != "cpu":
        raise NotImplementedError(device)
    for _ in range(100):
        rows.append(torch.ones(64 * 1024))
rows = []
for device in ("cpu", "cuda"):
    try:
        check(device)
    except NotImplementedError:
        pass
for _ in range(20):
    torch.ones(8).sum()
"""


def test_a_later_call_that_fails_early_is_not_blamed(trace, tmp_path):
    (tmp_path / "checks.py").write_text(FAILS_AFTERWARDS)
    checked(trace.record([sys.executable, tmp_path / "checks.py"]))
    assert "left_by_error" not in held_by("rows", piles(trace.report()))


def test_a_graph_is_used_although_another_holder_has_its_nodes(trace):
    checked(record(trace, "recent_losses.py"))
    report = trace.report()
    assert report["leaks"] == [] and held_by("recent", report["minor"])["bounded"]


def test_a_weight_that_one_operator_reads_several_times_does_not_end_the_watch(trace):
    checked(record(trace, "copied_models.py"))
    report = trace.report()
    assert report["leaks"] == [] and held_by("copies", report["kept"])["why_kept"] == "used"


MEMO = """
import torch
model, memo = torch.nn.Linear(4, 120), {}
optimizer = torch.optim.SGD(model.parameters(), 0.1)
batch = torch.ones(128, 4)
for step in range(150):
    batch, before = torch.randn(128, 4), batch
    memo[before] = model(before).detach()
    model(batch).sum().backward()
    optimizer.step()
"""


def test_reads_of_the_keys_are_no_reads_of_the_values(trace, tmp_path):
    (tmp_path / "memo.py").write_text(MEMO)
    checked(trace.record([sys.executable, tmp_path / "memo.py"]))
    assert [leak["use"] for leak in trace.report()["leaks"]] == ["never_read"]


LAST_GRAPHS = """
import torch
class Model(torch.nn.Linear):
    def __call__(self, x):
        self.me = self
        x = x @ self.weight
        x = positive(positive(positive(x)))
        x = positive(positive(positive(x)))
        self.last = positive(positive(x))
        return self.last
def positive(x):
    return torch.nn.functional.softplus(x)
def train():
    model = Model(8, 8)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for step in range(100):
        output = model(torch.ones(4, 8))
        output.sum().backward()
        optimizer.step()
    return model(torch.ones(4, 8)).sum().item()
train()
train()
"""


def test_a_function_that_one_graph_calls_often_makes_no_pile_of_graphs(trace, tmp_path):
    (tmp_path / "twice.py").write_text(LAST_GRAPHS)
    checked(trace.record([sys.executable, tmp_path / "twice.py"]))
    assert trace.report()["leaks"] == []


INFLUENCE = """
import torch
def gradient():
    return torch.randn(10_000)
gradients = []
for sample in range(100):
    gradients.append(gradient())
for query in range(10):
    wanted = gradient()
    scores = [(wanted @ each).item() for each in gradients]
"""


def test_a_result_for_another_caller_does_not_keep_a_pile_from_being_complete(trace, tmp_path):
    (tmp_path / "influence.py").write_text(INFLUENCE)
    checked(trace.record([sys.executable, tmp_path / "influence.py"]))
    report = trace.report()
    assert report["leaks"] == [] and report["processes"][0]["verdict"] == "steady"
