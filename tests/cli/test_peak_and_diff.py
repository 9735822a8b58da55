"""`peak`, `gate --max-peak` and `diff`, on made-up analyses."""

import json

import pytest

from tests.cli.cases import HOSTILE, assert_refused, healthy, hostile, leaking, steady, stepless, unwrapped
from tests.html.reports import MIB, cycle, finding, kept, module, peak, place, report, resident, saving
from tests.support import checked, run, validate


def peaking(*peaks, **members):
    return healthy(steady(peaks=list(peaks) or [peak()], resident=resident(), **members))


def test_peak_has_roles_lines_modules_and_resident_memory(ask):
    shown = unwrapped(checked(ask("peak", peaking(peak()))).stdout)
    for words in [
        "PEAK 250 MiB on cpu, in step 32, in the forward pass reached in blocks.1 at /project/train.py:41",
        "saved for backward 150 MiB 60%",
        "150 MiB saved for backward train.py:41 x = self.relu(x)",
        "100 MiB blocks.1 Block",
        "free in malloc 200 MiB 40%",
        "90 MiB train.py:1 import torch",
        "60 MiB /models/weights.safetensors",
    ]:
        assert words in shown


def test_layers_that_are_alike_are_one_row(ask):
    layers = [module(f"h.{index}.attn", 10, 10, saves=8) for index in range(12)]
    shown = unwrapped(ask("peak", peaking(peak(modules=layers))).stdout)
    assert "120 MiB h.*.attn 12 × Block" in shown  # noqa: RUF001


def test_peak_opens_with_the_savings_and_what_the_best_save_together(ask):
    frozen = saving("frozen_parameter", 1, holder="wte", advice="Freeze wte.", keeps_results=False)
    lead = saving("unused", None, holder="best", advice="Let go of `best`.")
    together = {"bytes": 125 * MIB, "keeps_results": False, "changes": [saving(), frozen]}
    shown = unwrapped(ask("peak", peaking(peak(savings=[saving()], leads=[lead], together=[together]))).stdout)
    assert (
        "1. 80 MiB train.py:41 in forward() same results Checkpoint each Block of blocks.*. "
        "2. not alone train.py:41 in forward() may change results Freeze wte. "
        "3. no figure train.py:41 in forward() same results Let go of `best`. "
        "Together, 1 and 2 save 125 MiB (50%). saved for backward"
    ) in shown


def test_the_report_shows_the_peak_of_a_gpu_before_the_hosts(ask):
    shown = ask("report", peaking(peak(), peak(device="cuda:0", bytes=100 * MIB))).stdout
    assert "PEAK   100 MiB on cuda:0" in shown and shown.count("PEAK") == 1


@pytest.mark.parametrize(
    ("members", "limit", "result"),
    [
        ({}, "250MiB", "pass"),
        ({}, "249MiB", "fail"),
        ({"device": "cuda:0", "bytes": 300 * MIB}, "260MiB", "fail"),
        ({"exact": False}, "249MiB", "fail"),
        ({"exact": False}, "1GiB", "cannot_tell"),
    ],
)
def test_max_peak_holds_each_device_and_needs_an_exact_peak_to_pass(judge, members, limit, result):
    assert judge(peaking(peak(), peak(**members)), "--max-peak", limit)["result"] == result


@pytest.mark.parametrize("form", ["text", "markdown", "junit", "github"])
def test_each_format_of_the_gate_says_where_the_peak_is(ask, form):
    done = ask("gate", peaking(), "--max-peak", "200MiB", "--format", form)
    assert done.returncode == 1 and "peaks at 250 MiB on cpu" in unwrapped(done.stdout)
    assert form != "junit" or "<failure" in done.stdout


def with_lines(imports, tensors, device="cpu"):
    sites = [
        place(1, "import torch") | {"bytes": imports * MIB, "role": "imports"},
        place(9, "y = f(x)") | {"bytes": tensors * MIB, "role": "activations"},
    ]
    roles = [{"role": site["role"], "bytes": site["bytes"], "site": None} for site in sites]
    figures = {"bytes": (imports + tensors) * MIB, "tensor_bytes": tensors * MIB}
    return peaking(peak(device=device, sites=sites, roles=roles, **figures))


def test_max_peak_does_not_blame_an_import(ask):
    shown = ask("gate", with_lines(150, 60), "--max-peak", "200MiB").stdout
    assert "60 MiB at train.py:9 (activations): y = f(x)" in shown
    assert "150 MiB is imports" in shown and "train.py:1 " not in shown


def test_the_tensors_at_the_peak_are_held_to_the_baselines(ask, judge, tmp_path):
    (tmp_path / "base").write_text(json.dumps(with_lines(150, 60)))
    limit = ["--baseline", "base", "--max-peak-growth", "10%"]
    assert judge(with_lines(300, 66), *limit)["result"] == "pass"
    assert judge(with_lines(150, 60, "cuda:0"), *limit)["doubts"][0]["kind"] == "peak_unknown"
    assert [site["line"] for site in judge(with_lines(300, 67), *limit)["over_peak"][0]["sites"]] == [9]
    shown = ask("gate", with_lines(100, 90), *limit).stdout
    assert "90 MiB of tensors on cpu, against the baseline's 60 MiB (+50%)" in shown
    assert "+30 MiB at train.py:9 (activations): y = f(x)" in shown

    (tmp_path / "base").write_text(json.dumps(peaking(peak(exact=False))))
    assert_refused(ask("gate", peaking(), *limit), "this one has none")


@pytest.fixture
def diff(canned_tool, tmp_path):
    def compare(before, after, *arguments):
        for name, content in (("before", before), ("after", after)):
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return run([canned_tool, "diff", "before", "after", *arguments], cwd=tmp_path)

    return compare


@pytest.fixture
def changes(diff):
    return lambda *reports: validate(json.loads(checked(diff(*reports, "--format", "json")).stdout), "diff")


def test_findings_are_gone_new_changed_or_unchanged(changes):
    before = report(leaks=[finding(id=name * 8) for name in "abcde"], minor=[cycle(bytes=800, path=[])])
    leaks = [
        finding(id="bbbbbbbb", bytes_per_step=MIB),
        finding(id="cccccccc", bytes=900 * MIB),  # a longer run
        finding(id="11111111", former_ids=["dddddddd"]),
        finding(id="22222222"),
    ]
    result = changes(before, report(leaks=leaks, kept=[kept(id="eeeeeeee")]))
    ids = {key: "".join(each["id"][0] for each in result[key]) for key in ("gone", "new", "changed", "unchanged")}
    assert ids == {"gone": "a", "new": "2", "changed": "be", "unchanged": "c1"}


def test_a_run_that_is_too_short_does_not_prove_a_fix(changes):
    assert changes(leaking(), healthy())["doubts"] == []
    [doubt] = changes(leaking(), healthy(stepless()))["doubts"]
    assert "second run cannot show" in doubt


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_line_that_moved_is_the_same_line(diff, changes, form):
    site = {**place(50, "x = self.relu(x)", "/other/train.py", "forward"), "bytes": 50 * MIB, "role": "temporaries"}
    after = peaking(peak(bytes=150 * MIB, sites=[site], modules=peak()["modules"][1:]))
    [change] = changes(peaking(), after)["peaks"]
    assert [(row["line"], row["before_bytes"], row["after_bytes"]) for row in change["sites"]] == [
        (50, 150 * MIB, 50 * MIB)
    ]
    assert [(row["name"], row["after_bytes"]) for row in change["modules"]] == [("blocks.1", 0)]
    assert "250 MiB to 150 MiB (-100 MiB)" in diff(peaking(), after, "--format", form).stdout


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("[1, 2", "not a JSON report"),
        ('{\n"schema_version": 1,\n"leaks": [],\n}', "after:4: not valid JSON"),
        ('{"schema_version": 1,\n"leaks": [{"id": "7f', "after:2: not valid JSON: premature end of input"),
        ({"leaks": []}, "not a leaktrace report"),
        ({"schema_version": 2}, "schema_version 2"),
        ({"schema_version": 1, "result": "pass"}, "result of a gate"),
        ({"schema_version": 1, "leaks": []}, '"processes"'),
        ({"schema_version": 1, "processes": [], "leaks": [{"id": 3}]}, 'entry 1 of "leaks"'),
    ],
)
def test_a_file_that_is_no_report_is_refused(diff, content, words):
    assert_refused(diff(healthy(), content), "after", words)


def test_a_report_with_members_of_the_wrong_type_does_no_harm(diff):
    odd = {
        "schema_version": 1,
        "leaks": [{"id": "a", "bytes_per_step": 1, "path": 3, "origin": 4, "former_ids": [5]}],
        "processes": [None, {"peaks": [2, {"sites": [3]}]}],
    }
    assert checked(diff(odd, odd)).stderr == checked(diff(odd, peaking(), "--format", "markdown")).stderr == ""


def test_names_stay_text(ask, diff):
    where = place(3, HOSTILE, HOSTILE, HOSTILE)
    sites, modules = [{**where, "bytes": 90 * MIB, "role": "native"}], [module(HOSTILE, 90, 90, 50, HOSTILE)]
    answer = hostile()
    answer["processes"][0]["peaks"] = [peak(site=where, module=HOSTILE, sites=sites, modules=modules)]
    markdown = diff(peaking(), answer, "--format", "markdown").stdout
    for shown in (ask("peak", answer).stdout, diff(peaking(), answer).stdout, markdown):
        assert shown.count("2J") >= 4 and shown.replace("\n", "").isprintable()
    assert "<b>" not in markdown and "```" not in markdown
