"""The text report, on made-up analyses."""

import json
import re

import pytest

from tests.cli.cases import (
    healthy,
    hostile,
    leaking,
    on_terminal,
    short_job_under_a_looping_shell,
    steady,
    stepless,
    unwrapped,
)
from tests.html.reports import MIB, cycle, device, failure, finding, hop, place, process, report, saving
from tests.support import checked


@pytest.fixture
def text(ask):
    return lambda answer, *arguments, **options: checked(ask("report", answer, *arguments, **options)).stdout


def test_a_leak_has_its_size_path_culprit_and_advice(text):
    lines = text(leaking()).splitlines()
    assert (
        lines[0]
        == "LEAK 1 of 1   160 MiB on cpu, +4.0 MiB a step over 40 steps   held only by saved tensors   7f3a91c2"
    )
    assert any("local `history`: list, 40 items" in line for line in lines)
    assert [line.split()[1] for line in lines if "<- break this reference" in line] == ["Tensor"]
    assert "  culprit       /project/train.py:90   history.append(loss)" in lines
    assert any("Store `loss.item()`" in line for line in lines)


def test_a_cycle_says_whether_the_collector_can_free_it(text):
    assert "will never free it" in text(leaking(cycle()))
    assert "could free it" in text(leaking(cycle(reach="awaiting_gc")))


def test_nothing_is_claimed_without_a_snapshot(text):
    unknown = finding(held_by="unknown", reach="unknown", only_saved_or_hook=None, path=[], culprit=None)
    shown = text(leaking(unknown))
    assert "holder unknown" in shown and "allocated at" in shown
    assert "culprit" not in shown and "└─" not in shown


def test_a_long_path_stays_on_the_screen(text):
    path = [hop("attribute", "next", "Link") for _ in range(40)]
    lines = [line for line in text(leaking(finding(path=path))).splitlines() if "Link" in line]
    assert len(lines) == 40 and max(map(len, lines)) < 60


def test_files_below_the_working_directory_are_relative(text, tmp_path):
    culprit = {**place(9, "keep(x)", file=f"{tmp_path}/src/a.py"), "evidence": "seen"}
    assert "culprit       src/a.py:9   keep(x)" in text(leaking(finding(culprit=culprit)))


@pytest.mark.parametrize(
    ("answer", "opening"),
    [
        (healthy(), "NO LEAK Nothing grows over 40 steps."),
        (
            healthy(minor=[finding(bytes_per_step=90)]),
            "NO LEAK THAT FAILS THE GATE Memory grows slowly (the fastest: +90 B a step)",
        ),
        (healthy(stepless(verdict="steady", seconds=600)), "NO LEAK Nothing grows over 10 min. TRACED"),
        (healthy(steady(verdict="undecided", steps=4)), "CANNOT TELL Too few repeats to judge (4 steps)"),
        (short_job_under_a_looping_shell(), "CANNOT TELL Too few repeats to judge (2 steps)"),
        (healthy(minor=[finding(bytes_per_step=5000)]), "NO LEAK THAT FAILS THE GATE"),
        (healthy(stepless(exit_code=1)), "CANNOT TELL The command exited with status 1 before"),
        (healthy(stepless()), "CANNOT TELL Too few repeats to judge: a pass"),
        (healthy(steady(complete=False, warnings=["disk full"])), "CANNOT TELL No leak shows in what was recorded"),
        (healthy(warnings=["a log is damaged"]), "CANNOT TELL No leak shows in what was recorded"),
    ],
)
def test_without_a_leak_it_says_whether_that_is_known(text, answer, opening):
    assert unwrapped(text(answer)).startswith(opening)


def ranks(rates):
    """A job of len(rates) ranks, each on its own GPU. A rate of 0 is a healthy rank."""
    processes = [(process if rate else steady)(rank, rank=rank) for rank, rate in enumerate(rates)]
    leaks = [finding(process=f"p{r}", device=f"cuda:{r}", bytes_per_step=rate * MIB) for r, rate in enumerate(rates)]
    leaks = sorted((leak for leak in leaks if leak["bytes_per_step"]), key=lambda leak: -leak["bytes_per_step"])
    return report(processes=processes, leaks=leaks)


def test_one_cause_is_merged_over_ranks(text):
    shown = text(ranks([4] * 8))
    assert shown.count("LEAK") == 1 and "each on 8 GPUs" in shown and "  in ranks 0-7\n" in shown
    assert "differs" not in shown and "Not reported" not in shown


def test_ranks_that_differ_are_pointed_out(text):
    shown = text(ranks([4, 4, 4, 12, 4, 0, 4, 4]))
    assert "+4.0 MiB a step" in shown.splitlines()[0]
    assert "in ranks 0-4, 6-7" in shown
    assert "rank 3 differs: +12 MiB a step on cuda:3." in shown
    assert "Not reported for rank 5." in shown


def test_workers_are_not_taken_for_their_rank(text):
    workers = [process(10 + n, rank=n % 2, parent=f"p{n % 2}") for n in range(4)]
    leaks = [finding(process=worker["id"]) for worker in workers]
    shown = text(report(processes=[steady(0, rank=0), steady(1, rank=1), *workers], leaks=leaks))
    assert "  in 4 workers of ranks 0-1\n" in shown and "Not reported" not in shown


def test_a_thousand_short_processes_take_one_line(text):
    crowd = [stepless(n, parent="p0", command=["ls", str(n)]) for n in range(1, 1001)]
    shown = text(healthy(steady(), *crowd), check=False)
    assert "1,000 other processes" in shown and len(shown.splitlines()) < 8


def test_many_findings_are_shortened_unless_all_are_wanted(text):
    many = leaking(*(finding(id=f"{n:08x}") for n in range(30)))
    assert text(many).count("what to do") == 5 and "25 findings slower" in text(many)
    assert text(many, "--all").count("what to do") == 30


def test_small_growth_is_shown_only_with_something_to_act_on(text):
    minor = [cycle(bytes=9000, bytes_per_step=900, path=[]), finding(bytes=900, bytes_per_step=90)]
    shown = text(healthy(minor=minor))
    assert "1 finding growing" in shown and "7f3a91c2" in shown and "0c1d2e3f" not in shown
    assert "0c1d2e3f" in text(healthy(minor=minor), "--all")


def test_the_post_mortem_comes_first_with_its_roles_largest_first(text):
    shown = text(report(processes=[process(out_of_memory=failure(20 * MIB), exit_code=1)]))
    assert shown.startswith("OUT OF MEMORY   a request for 20 MiB on cpu failed in step 32")
    assert re.findall(r"^  (\w[\w -]+?) +\d+ MiB +(\d+)%", shown, re.MULTILINE) == [
        ("leaks", "60"),
        ("imports and start-up", "30"),
        ("parameters", "10"),
    ]
    assert shown.index("y = f(x)") < shown.index("Fix the leak first") < shown.index("LEAK 1")


def test_an_absurd_request_is_not_blamed_on_what_was_held(text):
    shown = text(healthy(process(out_of_memory=failure(1 << 50))))
    assert "The request alone is larger" in shown and "largest share" not in shown


def test_a_failure_without_a_leak_gets_the_remedies_of_a_peak(text):
    failed = failure(largest="saved_for_backward")
    failed["held"]["savings"] = [saving()]
    shown = unwrapped(text(healthy(steady(out_of_memory=failed))))
    assert "The largest share: saved for backward." in shown
    assert "80 MiB train.py:41 in forward() same results Checkpoint each Block" in shown


def test_each_gpu_is_reconciled(text):
    sizes = {"driver_bytes": 900 * MIB, "reserved_bytes": 800 * MIB, "tensor_bytes": 600 * MIB}
    gpus = [device(device="cuda:0", outside_bytes=100 * MIB, **sizes), device(device="cuda:1", reserved_bytes=MIB)]
    shown = unwrapped(text(healthy(steady(devices=gpus))))
    assert "cuda:0 900 MiB 800 MiB 600 MiB 100 MiB cuda:1 not traced 1.0 MiB" in shown


def test_one_warning_from_many_ranks_is_shown_once(text):
    shown = text(healthy(*(steady(n, rank=n, warnings=["no symbols"]) for n in range(4))))
    assert shown.count("no symbols") == 1 and "ranks 0-3: no symbols" in shown


@pytest.mark.parametrize("arguments", [("report",), ("report", "--format", "json"), ("gate",)])
def test_names_cannot_reach_the_terminal(ask, arguments):
    shown = ask(arguments[0], hostile(), *arguments[1:]).stdout
    assert "[2J" in shown and shown.replace("\n", "").isprintable()
    assert not any(line.startswith("::") for line in shown.splitlines())


@pytest.mark.parametrize(
    ("variables", "arguments", "coloured"),
    [({}, [], True), ({"NO_COLOR": "1"}, [], False), ({"TERM": "dumb"}, [], False), ({}, ["--color", "never"], False)],
)
def test_colour_on_a_terminal(canned_tool, tmp_path, variables, arguments, coloured):
    (tmp_path / "answer").write_text(json.dumps(leaking()))
    env = {"TERM": "xterm", "NO_COLOR": None, **variables}
    shown = on_terminal([canned_tool, "report", tmp_path / "answer", *arguments], env=env)
    assert "LEAK 1 of 1" in shown and ("\x1b[" in shown) == coloured


def test_colour_adds_nothing_but_colour(text):
    coloured = text(report(), "--color", "always")
    assert "\x1b[" in coloured and re.sub(r"\x1b\[[0-9;]*m", "", coloured) == text(report())


def test_a_long_analysis_shows_progress_only_on_a_terminal(ask, canned_tool, tmp_path):
    assert ask("report", {**healthy(), "slow": True}, check=False).stderr == ""
    shown = on_terminal([canned_tool, "report", tmp_path / "answer"], env={"TERM": "xterm", "NO_COLOR": "1"})
    assert re.search(r"leaktrace: reading \d+%\r\x1b\[KNO LEAK", shown)
