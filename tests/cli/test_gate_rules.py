"""What passes, what fails and what cannot be told, on made-up analyses."""

import pytest

from tests.cli.cases import KIB, healthy, leaking, short_job_under_a_looping_shell, steady, stepless
from tests.html.reports import DOUBTS, MIB, cycle, device, finding, kept, process, repeated, report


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
        healthy(stepless(verdict="steady")),
        healthy(kept=[kept("cache", bytes_per_step=MIB), kept("too_few_repeats")]),
    ],
    ids=[
        "steady",
        "minor and pinned",
        "launcher",
        "running",
        "children failed",
        "harmless warning",
        "no steps",
        "kept",
    ],
)
def test_passes(judge, answer):
    assert judge(answer)["result"] == "pass"


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (healthy(processes=[]), "no_trace"),
        (healthy(stepless()), "no_steps"),
        (healthy(steady(verdict="undecided", steps=2)), "too_short"),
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


def test_a_limit_for_each_step_needs_steps(judge):
    assert kinds(judge(healthy(stepless(verdict="steady")), "--max-growth", "1M")) == ["no_steps"]


@pytest.mark.parametrize(("limit", "kind"), [("1G", "no_steps"), ("1G/min", "too_short")])
def test_a_leak_with_no_rate_does_not_pass_on_its_processs_steps(judge, limit, kind):
    result = judge(leaking(repeated(bytes_per_second=0)), "--max-growth", limit)
    assert (result["result"], statuses(result), kinds(result)) == ("cannot_tell", ["not_judged"], [kind])


@pytest.mark.parametrize("doubt", DOUBTS, ids=lambda doubt: doubt["kind"])
@pytest.mark.parametrize("limit", [[], ["--max-growth", "1M"], ["--max-growth", "1M/min"]])
def test_a_doubt_about_any_process_prevents_a_pass_but_not_a_failure(judge, doubt, limit):
    doubted = stepless(1, parent="p0", doubts=[doubt])
    result = judge(healthy(steady(), doubted), *limit)
    assert (result["result"], kinds(result)) == ("cannot_tell", [doubt["kind"]])
    assert judge(report(processes=[process(), doubted]), *limit)["result"] == "fail"


@pytest.mark.parametrize("in_device", [0, MIB])
@pytest.mark.parametrize(("why", "status"), [("bounded", "failed"), ("cache", "failed"), ("used", "kept")])
def test_a_limit_counts_what_is_kept_and_still_filling(judge, why, status, in_device):
    answer = healthy(steady(devices=[device(bytes_per_step=in_device)]), kept=[kept(why, bytes_per_step=MIB)])
    result = judge(answer, "--max-growth", "64k")
    assert (statuses(result), result["result"]) == ([status], "fail" if status == "failed" else "pass")
    assert judge(answer, "--max-growth", "1M")["result"] == "pass"


def test_the_fastest_is_blamed_whichever_list_it_is_in(judge):
    answer = healthy(minor=[cycle(bytes_per_step=90)], kept=[kept("cache", bytes_per_step=MIB)])
    assert statuses(judge(answer, "--max-growth", "64k")) == ["within_limit", "failed"]


def test_a_limit_counts_untracked_growth_on_the_cpu(judge):
    devices = [
        device(bytes_per_step=KIB, bytes_per_second=0),
        device(device="cuda:0", bytes_per_step=0, bytes_per_second=0),
    ]
    growing = steady(untracked_bytes_per_step=500 * KIB, devices=devices, seconds=120)
    answer = healthy(growing, minor=[finding(bytes_per_step=KIB, bytes_per_second=0)])
    result = judge(answer, "--max-growth", "64k")
    assert result["over_limit"] == [
        {"process": "p0", "device": "cpu", "bytes": 501 * KIB, "untracked_bytes": 500 * KIB}
    ]
    assert statuses(result) == ["within_limit"]
    assert [judge(answer, "--max-growth", limit)["exit_code"] for limit in ("501k", "9999k/min", "10000k/min")] == [
        0,
        1,
        0,
    ]


def test_untracked_growth_that_is_a_finding_counts_once(judge):
    answer = leaking(finding(bytes_per_step=2 * MIB, held_by="unknown", sites=[], path=[]))
    answer["processes"][0]["untracked_bytes_per_step"] = 2 * MIB
    assert judge(answer, "--max-growth", "2M")["result"] == "pass"
    assert judge(answer, "--max-growth", "1M")["over_limit"] == [{"process": "p0", "device": "cpu", "bytes": 2 * MIB}]
