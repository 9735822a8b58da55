"""What a replay promises, beside what the change then saves."""

import re
import sys
from pathlib import Path

import pytest

from tests.support import Trace, checked

PROGRAM = Path(__file__).parent / "programs/savings.py"
MIB = 1 << 20

# Each case's kind of saving, and its holder.
SAVINGS = {
    "logits": ("unused", "scores"),
    "last_output": ("unused", "output"),
    "attribute": ("unused", "self.features"),
    "encoder": ("unused", "teacher"),
    "handler": ("exception", "the exception that is being handled"),
    "kept_error": ("exception", "error"),
    "spent_graph": ("spent_graph", "kept"),
    "view": ("view", "rows"),
    "no_backward": ("no_backward", "the autograd graph"),
    "micro_batches": ("micro_batches", "the autograd graph"),
    "gradients": ("gradients", ".grad"),
    "checkpointing": ("checkpointing", "layers.*"),
    "chunks": ("chunks", None),
    "chunked_loss": ("chunks", None),
    "joined": ("collected", "results"),
    "concatenation": ("concatenation", None),
    "loading": ("second_copy", None),
    "saving": ("second_copy", None),
    "optimizer_state": ("optimizer_state", "the optimizer"),
    "frozen": ("frozen_parameter", "0"),
    "fused": ("setting", "the optimizer"),
}
OTHERS = [
    "argument",
    "used_in_a_loop",
    "named_later",
    "attribute_of_next_call",
    "filled_by_a_loop",
    "read_by_each_call",
    "handed_on_by_a_deque",
    "replaced_by_its_reader",
    "retried_in_a_named_handler",
    "partly_used_line",
    "kept_by_a_hook",
    "kept_by_another",
    "passing_view",
    "read_by_numpy",
    "read_after_a_gap",
    "generation",
    "killed",
    "longer_batch",
    "two_peaks",
    "two_peaks+fixed",
]


def record_peaks(trace, cases, device="cpu", **options):
    done = checked(trace.record([sys.executable, PROGRAM, *cases], **options))
    processes = {process["pid"]: process for process in trace.report()["processes"]}
    return {
        case: next(peak for peak in processes[int(pid)]["peaks"] if peak["device"] == device)
        for case, pid in map(str.split, done.stdout.splitlines())
    }


def assert_saves_as_promised(peaks, case):
    [saving] = [each for each in peaks[case]["savings"] if (each["kind"], each["holder"]) == SAVINGS[case]]
    saved = peaks[case]["bytes"] - peaks[f"{case}+fixed"]["bytes"]
    assert saving.get("own_bytes", saving["bytes"]) == pytest.approx(saved, rel=0.15) and saved > 4 * MIB


@pytest.fixture(scope="module")
def peaks(tmp_path_factory):
    cases = [*SAVINGS, *(f"{case}+fixed" for case in SAVINGS), *OTHERS]
    return record_peaks(Trace(tmp_path_factory.mktemp("savings") / "trace"), cases)


@pytest.mark.parametrize("case", SAVINGS)
def test_a_change_saves_what_was_promised(peaks, case):
    assert_saves_as_promised(peaks, case)


@pytest.mark.parametrize("case", ["logits", "last_output", "handler", "view", "no_backward", "gradients", "loading"])
def test_a_change_that_was_made_is_not_advised_again(peaks, case):
    assert SAVINGS[case] not in [(each["kind"], each["holder"]) for each in peaks[f"{case}+fixed"]["savings"]]


def test_a_tensor_whose_use_is_unknown_is_not_called_dead(peaks):
    assert peaks["read_by_numpy"]["savings"] == peaks["read_by_numpy"]["leads"] == []
    assert peaks["read_after_a_gap"]["savings"] == []
    assert [lead["holder"] for lead in peaks["read_after_a_gap"]["leads"]] == ["table"]


def test_what_pytorch_keeps_too_is_not_advised_to_be_deleted(peaks):
    assert peaks["argument"]["savings"] == []


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("used_in_a_loop", r"Put `del shuffled` after that loop"),
        ("named_later", r"line \d+ still uses the name"),
        ("attribute_of_next_call", r"Take it out there, but leave what line \d+ needs"),
        ("filled_by_a_loop", r"Take it out there"),
    ],
)
def test_a_del_is_not_advised_where_it_would_break_the_program(peaks, case, words):
    [saving] = [each for each in peaks[case]["savings"] if each["kind"] == "unused"]
    assert re.search(words, saving["advice"])


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        ("read_by_each_call", "unused"),
        ("replaced_by_its_reader", "unused"),
        ("partly_used_line", "spent_graph"),
        ("kept_by_a_hook", "chunks"),
    ],
)
def test_a_change_that_would_not_work_is_not_advised(peaks, case, kind):
    assert peaks[case]["holders"] and kind not in [each["kind"] for each in peaks[case]["savings"]]


@pytest.mark.parametrize(
    ("case", "words"),
    [("partly_used_line", "Compute only that part"), ("retried_in_a_named_handler", "Leave the except block")],
)
def test_the_advice_is_for_the_part_that_can_go(peaks, case, words):
    assert any(words in each["advice"] for each in peaks[case]["savings"])


def savings_of_source(trace, folder, source):
    (folder / "job.py").write_text(source)
    checked(trace.record([sys.executable, folder / "job.py"]))
    return trace.report()["processes"][0]["peaks"][0]["savings"]


def test_a_global_that_a_later_call_names_gets_no_bare_del(trace, tmp_path):
    source = (
        "import torch\n"
        "def describe():\n"
        "    return raw.shape\n"
        "raw = torch.randn(4096, 512)\n"
        "mean = raw.mean()\n"
        "(torch.randn(4096, 1024) - mean).sum()\n"
        "describe()\n"
    )
    savings = savings_of_source(trace, tmp_path, source)
    assert ["line 3 still uses the name" in each["advice"] for each in savings if each["holder"] == "raw"] == [True]


def test_a_deque_does_not_hold_what_it_has_popped(peaks):
    names = [each["name"] for each in peaks["handed_on_by_a_deque"]["holders"]]
    assert "kept" in names and "frames" not in names


def test_a_variable_or_view_that_only_passes_is_not_blamed(peaks):
    assert "features" not in [each["holder"] for each in peaks["kept_by_another"]["savings"]]
    assert "view" not in [each["kind"] for each in peaks["passing_view"]["savings"]]


def test_each_kind_of_work_has_its_own_peak(peaks):
    phases = {phase["name"]: phase for phase in peaks["optimizer_state"]["phases"]}
    assert phases["optimizer"]["bytes"] > phases["backward"]["bytes"] > phases["forward"]["bytes"]
    assert phases["optimizer"]["function"] == "train"
    assert [peaks[case]["phase"] for case in ("loading", "generation")] == ["loading", "generation"]


def test_roles_are_as_observed(peaks):
    held = {holder["name"]: holder["role"] for holder in peaks["logits"]["holders"]}
    assert (held["scores"], held["the autograd graph"]) == ("activations", "saved_for_backward")
    made = {tensor["node"]: tensor for tensor in peaks["logits"]["tensors"]}["LogSoftmaxBackward0"]
    assert (made["role"], made["shape"]) == ("temporaries", [512, 4096])
    assert "cross_entropy" in made["site"]["source"]
    assert peaks["generation"]["holders"][0] == {
        "name": "past_key_values",
        "role": "model_cache",
        "bytes": 15 * MIB // 4,
    }


def test_the_next_highest_moment_caps_a_saving(peaks):
    peak, [plan] = peaks["two_peaks"], peaks["two_peaks"]["together"]
    assert peak["savings"] == [] and {change["holder"] for change in plan["changes"]} == {"first", "second"}
    assert plan["bytes"] == pytest.approx(peak["bytes"] - peaks["two_peaks+fixed"]["bytes"], rel=0.05)


@pytest.mark.parametrize(("case", "size"), [("killed", 8), ("longer_batch", 16)])
def test_a_peak_is_priced_after_a_kill_and_late_in_a_run(peaks, case, size):
    [saving] = [saving for saving in peaks[case]["savings"] if saving["holder"] == "scores"]
    assert saving.get("own_bytes", saving["bytes"]) == pytest.approx(size * MIB, rel=0.05)


def test_windows_leave_room_for_the_rest_of_a_trace_and_say_so(trace):
    peaks = record_peaks(trace, ["longer_batch"], env={"LEAKTRACE_MAX_SIZE": "8MiB"})
    assert peaks["longer_batch"]["windows"] == {"count": 1, "cut_short": 1, "have_peak": False}
    assert peaks["longer_batch"]["savings"] == [] and all(each["complete"] for each in trace.report()["processes"])


@pytest.mark.parametrize(
    ("layer", "name"),
    [("nn.BatchNorm1d(64)", "BatchNorm"), ("nn.utils.spectral_norm(nn.Linear(64, 64))", "spectral_norm")],
)
def test_checkpointing_a_layer_with_state_is_not_said_to_keep_the_results(trace, layer, name):
    program = f"""
import torch
from torch import nn
blocks = nn.Sequential(*(nn.Sequential(nn.Linear(64, 64), {layer}, nn.Tanh(), nn.Tanh()) for _ in range(8)))
for _ in range(4):
    blocks(torch.ones(8192, 64)).sum().backward()
"""
    checked(trace.record([sys.executable, "-c", program]))
    [saving] = [
        each for each in trace.report()["processes"][0]["peaks"][0]["savings"] if each["kind"] == "checkpointing"
    ]
    assert not saving["keeps_results"] and name in saving["advice"]


def test_a_saving_ends_where_another_process_has_the_peak(trace):
    program = """
import os, torch
if not os.fork():
    table = torch.ones(4, 1 << 20)
    table.sum()
    rows = [torch.ones(8, 1 << 20)[0] for _ in range(8)]
    torch.stack(rows)
    os._exit(0)
os.wait()
"""
    checked(trace.record([sys.executable, "-c", program], env={"OMP_NUM_THREADS": "1"}))
    parent, child = (process["peaks"][0] for process in trace.report()["processes"])
    [saving] = [each for each in child["savings"] if each["kind"] == "view"]
    assert saving["bytes"] == child["bytes"] - parent["bytes"] < saving["own_bytes"]
    plan = child["together"][0]
    assert plan["bytes"] == child["bytes"] - parent["bytes"] < plan["own_bytes"]


def test_a_tensor_that_a_librarys_thread_reads_last_gets_no_advice_without_a_line(trace, tmp_path):
    source = (
        "import threading, torch\n"
        "best = None\n"
        "for epoch in range(6):\n"
        "    (torch.randn(2048, 1024) * 2).sum()\n"
        "    best = torch.randn(1024, 1024)\n"
        "    writer = threading.Thread(target=torch.sum, args=(best,))\n"
        "    writer.start()\n"
        "    writer.join()\n"
    )
    assert all(each["line"] for each in savings_of_source(trace, tmp_path, source))


def test_rows_that_each_batch_stacks_are_no_parts_to_preallocate(trace, tmp_path):
    source = (
        "import torch\n"
        "shards = [torch.randn(256, 4096) for _ in range(8)]\n"
        "for row in range(5):\n"
        "    torch.stack([shard[row] for shard in shards]).sum()\n"
    )
    savings = savings_of_source(trace, tmp_path, source)
    assert "concatenation" not in [each["kind"] for each in savings]
