"""A finding's own unit, kept findings, doubts and largest holders, in the text and in the gate's outputs."""

from xml.etree import ElementTree

import pytest

from tests.cli.cases import HOSTILE, KIB, healthy, leaking, steady, stepless, unwrapped
from tests.html.reports import (
    DOUBTS,
    MIB,
    failure,
    finding,
    holder,
    hop,
    kept,
    process,
    repeated,
    repeats,
    report,
)
from tests.support import checked

GATE_FORMATS = ["text", "markdown", "junit", "github"]


@pytest.fixture
def text(ask):
    return lambda answer, *arguments: checked(ask("report", answer, *arguments)).stdout


@pytest.fixture
def log(ask):
    """One of the gate's formats, without its markup's escapes."""

    def in_format(answer, form, *arguments):
        shown = ask("gate", answer, "--format", form, *arguments).stdout
        if form == "junit":
            return unwrapped("".join(ElementTree.fromstring(shown).itertext()))
        return unwrapped(shown.replace("\\", ""))

    return in_format


@pytest.mark.parametrize(
    ("members", "unit", "total"),
    [
        ({}, "63 MiB each time train.py:41 ran, 3 times", "189 MiB in all on cpu"),
        ({"repeats": repeats(file=None, line=None)}, "63 MiB each, 3 times", "189 MiB in all on cpu"),
        ({"repeats": repeats(line=None)}, "63 MiB each, 3 times", "189 MiB in all on cpu"),
        (
            {"bytes_per_step": 2 * MIB, "steps": 95},
            "63 MiB each time train.py:41 ran, 3 times",
            "189 MiB in all on cpu, +2.0 MiB a step over 95 steps",
        ),
        (
            {"bytes_per_step": 62 * MIB, "steps": 3},
            "63 MiB each time train.py:41 ran, 3 times",
            "189 MiB in all on cpu, once a step",
        ),
    ],
    ids=["no steps", "no place", "no line", "rarer than steps", "a repeat is a step"],
)
def test_the_unit_comes_first(text, ask, members, unit, total):
    answer = leaking(repeated(**members))
    opening = [f"LEAK 1 of 1   {unit}   held only by saved tensors   7f3a91c2", f"  {total}"]
    assert text(answer).splitlines()[:2] == ask("gate", answer).stdout.splitlines()[:2] == opening
    assert f'message="{unit}; {total}, held' in ask("gate", answer, "--format", "junit").stdout


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"why_kept": "bounded"}, "its container has a bound"),
        ({"why_kept": "bounded", "reach": "awaiting_gc"}, "collector frees from time to time"),
        ({"why_kept": "levelled_off"}, "stopped rising"),
        ({"why_kept": "levelled_off", "let_go": True}, "was freed later"),
        ({"why_kept": "too_few_repeats", "repeats": {**kept()["repeats"], "count": 2}}, "rose only twice"),
        ({"why_kept": "used"}, "used once it is complete"),
        ({"why_kept": "bounded", "turnover": "replaced"}, "replaces its old items"),
        ({"why_kept": "bounded", "turnover": "emptied"}, "emptied again and again"),
        ({"why_kept": "cache"}, "library's cache"),
    ],
)
def test_what_is_kept_has_its_holder_and_reason(text, members, reason):
    answer = healthy(kept=[kept(**members)])
    shown = unwrapped(text(answer))
    assert shown.startswith("NO LEAK THAT FAILS THE GATE Memory accumulated (the most: 189 MiB) over 40 steps. KEPT")
    assert "frame of main() > local `history`: list, 40 items" in shown and reason in shown
    in_full = unwrapped(text(answer, "--all"))
    assert "KEPT 1 of 1" in in_full and reason in in_full and "what to do" in in_full


def test_a_holders_long_path_keeps_both_ends(text):
    path = [hop("root", None, "module app"), *(hop("attribute", f"a{n}", f"Part{n}") for n in range(12))]
    assert "module app > .a0 > .a1 > .a2 > ... > .a9 > .a10 > .a11: Part11\n" in text(healthy(kept=[kept(path=path)]))


@pytest.mark.parametrize("form", GATE_FORMATS)
def test_a_pass_says_briefly_what_was_kept(log, form):
    shown = log(healthy(kept=[kept(id=f"{n:08x}") for n in range(5)]), form)
    assert "No leak over 40 steps. 5 holders kept up to 189 MiB each." in shown
    assert shown.count("local `history`") == shown.count("stopped rising") == 3 and "nd 2 more" in shown


@pytest.mark.parametrize(
    ("members", "projection"),
    [
        ({"bytes_per_step": 5 * KIB}, "4.8 GiB per million steps"),
        ({"repeats": repeats(bytes_each=5 * KIB)}, "4.8 GiB per million times that train.py:41 runs"),
        ({"repeats": repeats(bytes_each=5 * KIB, file=None, line=None)}, "4.8 GiB per million repeats"),
        ({"bytes_per_second": 5 * KIB}, "422 MiB a day"),
    ],
)
def test_minor_growth_is_projected(text, log, members, projection):
    answer = healthy(minor=[finding(**{"bytes_per_step": 0, **members})])
    assert f"At this rate: {projection}." in text(answer) and projection in text(answer, "--all")
    assert f"does not fail it: {projection}." in log(answer, "text")


def test_a_pass_gives_the_growth_of_all_holders_together(log):
    minor = [finding(id=f"0000000{number}", bytes_per_step=6 * KIB) for number in range(6)]
    assert "Growth of +36 KiB a step, in 6 holders together, does not fail it." in log(healthy(minor=minor), "text")


def test_slight_growth_is_not_projected(text):
    assert "At this rate" not in text(healthy(minor=[finding(bytes=3600, bytes_per_step=90, path=[])]), "--all")


@pytest.mark.parametrize("doubt", DOUBTS, ids=lambda doubt: doubt["kind"])
def test_a_doubt_is_never_a_clean_result(text, log, doubt):
    answer = healthy(steady(), steady(1, parent="p0", command=["worker"], doubts=[doubt]))
    sentence = f"No pass for pid 1001 (worker): {doubt['message']}."
    shown = unwrapped(text(answer))
    assert shown.startswith(f"CANNOT TELL {sentence}") and "Nothing grows" not in shown
    assert "(worker): steady as far as the trace shows" in shown
    assert log(answer, "text").endswith(f"CANNOT TELL. {sentence}")


def test_a_doubt_is_said_beside_a_leak_and_once_for_all_ranks(text):
    shown = text(report(processes=[process(n, rank=n, doubts=DOUBTS[:1]) for n in range(4)]))
    assert shown.count("killed while it grew") == 1 and "No pass for ranks 0-3: it was killed" in shown


def unjudged(**members):
    launcher = stepless(largest_holders=[holder(bytes=MIB, path=[])])
    job = steady(1, parent="p0", verdict="undecided", steps=2, largest_holders=[holder(process="p1", **members)])
    return healthy(launcher, job)


@pytest.mark.parametrize("form", GATE_FORMATS)
def test_without_a_verdict_the_largest_holders_are_shown(text, log, form):
    for shown in (unwrapped(text(unjudged())), log(unjudged(), form)):
        assert "history in frame of main(): list, 40 items" in shown and "160 MiB" in shown and "train.py:41" in shown
        assert "1.0 MiB" not in shown


def test_a_launchers_holders_do_not_clutter_a_verdict(text, log):
    answer = healthy(stepless(largest_holders=[holder()]), steady(1, parent="p0"))
    assert "history" not in text(answer) + log(answer, "text") + log(answer, "markdown")
    assert "LARGEST HOLDERS" in text(answer, "--all")


@pytest.mark.parametrize("form", GATE_FORMATS)
def test_a_leak_that_the_limit_cannot_judge_is_shown(log, form):
    shown = log(leaking(repeated()), form, "--max-growth", "1G")
    assert "63 MiB each time train.py:41 ran, 3 times" in shown and "train.py:90" in shown


def test_a_leak_under_the_limit_is_mentioned_however_slow(log):
    assert "A leak of +90 B a step does not fail it" in log(
        leaking(repeated(bytes_per_step=90)), "text", "--max-growth=1k"
    )


def test_untracked_growth_over_the_limit_is_named(log):
    shown = log(healthy(steady(untracked_bytes_per_step=500 * KIB)), "text", "--max-growth", "64k")
    assert "Of that, 500 KiB is resident memory that no allocation explains" in shown


def out_of_memory(number=0):
    return process(number, out_of_memory=failure(largest="activations", site=None))


@pytest.mark.parametrize("verb", ["report", "gate"])
@pytest.mark.parametrize(
    ("processes", "leak", "is_the_cause"),
    [
        ([out_of_memory()], {}, True),
        ([out_of_memory(), out_of_memory(1)], {"process": "p1"}, True),
        ([out_of_memory()], {"device": "cuda:0"}, False),
        ([out_of_memory(), process(1)], {"process": "p1"}, False),
    ],
    ids=["own leak", "one of two ranks", "another device", "another process"],
)
def test_a_leak_is_not_cured_by_a_smaller_batch(ask, verb, processes, leak, is_the_cause):
    shown = unwrapped(ask(verb, report(processes=processes, leaks=[finding(**leak)])).stdout)
    assert ("Fix the leak first: 7f3a91c2" in shown, "smaller batch" in shown) == (is_the_cause, not is_the_cause)


def test_names_in_them_stay_text(ask):
    path = [hop("root", None, HOSTILE), hop("local", HOSTILE, HOSTILE)]
    answer = unjudged(path=path) | {"kept": [kept(path=path, repeats=repeats(file=HOSTILE))]}
    answer["processes"][1]["doubts"] = [{"kind": "untraced_child", "message": HOSTILE}]
    for arguments in (["report"], ["gate"], ["gate", "--format", "markdown"], ["gate", "--format", "junit"]):
        shown = ask(arguments[0], answer, *arguments[1:]).stdout
        assert shown.count("2J") >= 6 and shown.replace("\n", "").isprintable()
        assert ("<b>" in shown) == (len(arguments) == 1)
