"""What passes, what fails and what cannot be told, on made-up analyses."""

import pytest

from tests.cli.cases import KIB, healthy, leaking, short_job_under_a_looping_shell, steady, stepless
from tests.html.reports import MIB, cycle, device, finding, process, report


def kinds(result):
    return [doubt["kind"] for doubt in result["doubts"]]


def statuses(result):
    return [entry["status"] for entry in result["findings"]]


@pytest.mark.parametrize(
    "answer",
    [
        healthy(),
        healthy(minor=[finding(bytes_per_step=90)], pinned=[finding(bytes_per_step=0)]),
        healthy(stepless(), steady(1, parent="p0")),
        healthy(steady(ended="running", exit_code=None)),
        healthy(steady(), stepless(1, parent="p0", exit_code=1), stepless(2, parent="p0", ended="killed")),
        healthy(steady(warnings=["native symbols are missing"])),
    ],
    ids=["steady", "minor and pinned", "launcher", "running", "children failed", "harmless warning"],
)
def test_passes(judge, answer):
    assert judge(answer)["result"] == "pass"


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (healthy(processes=[]), "no_trace"),
        (healthy(stepless()), "no_steps"),
        (healthy(stepless(verdict="steady")), "no_steps"),
        (healthy(steady(verdict="undecided", steps=5)), "too_short"),
        (healthy(steady(), stepless(1, parent="p0", complete=False, warnings=["disk full"])), "lost_events"),
        (short_job_under_a_looping_shell(), "too_short"),
        (healthy(warnings=["a log is damaged"]), "lost_events"),
        (healthy(steady(exit_code=3)), "command_failed"),
        (healthy(steady(ended="killed", exit_code=None)), "command_failed"),
        (
            healthy(stepless(ended="exec", exit_code=None), steady(1, parent="p0", pid=1000, exit_code=1)),
            "command_failed",
        ),
    ],
)
def test_never_passes_for_want_of_evidence(judge, answer, kind):
    result = judge(answer)
    assert (result["result"], kinds(result)) == ("cannot_tell", [kind])


def test_a_child_of_a_shell_that_later_execs_is_not_the_command(judge):
    shell, child = stepless(ended="exec", exit_code=None), stepless(1, parent="p0", exit_code=1)
    assert judge(healthy(shell, child, steady(2, parent="p0", pid=1000)))["result"] == "pass"


def test_a_leak_fails_even_when_there_are_doubts(judge):
    result = judge(report(processes=[process(ended="killed", exit_code=None, complete=False)]))
    assert (result["result"], kinds(result)) == ("fail", ["command_failed", "lost_events"])


def test_with_a_limit_size_alone_decides(judge):
    small_hook = leaking(cycle(bytes_per_step=2 * KIB))
    assert judge(small_hook)["result"] == "fail"
    assert judge(small_hook, "--max-growth", "2k")["result"] == "pass"
    assert judge(small_hook, "--max-growth", "2047")["result"] == "fail"


def test_a_limit_also_applies_to_minor_growth(judge):
    answer = healthy(steady(devices=[device(bytes_per_step=900)]), minor=[finding(bytes_per_step=900)])
    assert statuses(judge(answer, "--max-growth", "0")) == ["failed"]


def test_a_limit_is_on_the_total_and_blames_as_few_as_it_takes(judge):
    answer = leaking(finding(bytes_per_step=3 * MIB), cycle(bytes_per_step=2 * MIB))
    result = judge(answer, "--max-growth", "4MiB")
    assert statuses(result) == ["failed", "within_limit"]
    assert result["over_limit"] == [{"process": "p0", "device": "cpu", "bytes": 5 * MIB}]


def test_growth_that_no_finding_explains_still_counts(judge):
    assert judge(healthy(steady(devices=[device(bytes_per_step=KIB)])), "--max-growth", "1000")["result"] == "fail"


def test_processes_and_devices_are_judged_apart(judge):
    devices = [device(bytes_per_step=3 * MIB), device(device="cuda:0", bytes_per_step=3 * MIB)]
    answer = healthy(process(0, devices=devices), process(1, devices=devices))
    assert judge(answer, "--max-growth", "4MiB")["result"] == "pass"
    assert len(judge(answer, "--max-growth", "2MiB")["over_limit"]) == 4


def test_a_limit_by_time_needs_no_steps(judge):
    rates = {"bytes_per_step": 0, "bytes_per_second": MIB}
    answer = healthy(stepless(verdict="grows", devices=[device(**rates)]), leaks=[finding(**rates)])
    assert judge(answer, "--max-growth", "61MiB/min")["result"] == "pass"
    assert judge(answer, "--max-growth", "59MiB/min")["result"] == "fail"
    assert kinds(judge(healthy(stepless()), "--max-growth", "1MiB/min")) == ["too_short"]


def test_a_limit_for_each_step_does_not_excuse_a_leak_without_steps(judge):
    server = stepless(1, parent="p0", verdict="grows")
    result = judge(healthy(steady(), server, leaks=[finding(process="p1", bytes_per_step=0)]), "--max-growth", "1M")
    assert (result["result"], statuses(result)) == ("cannot_tell", ["not_judged"])
