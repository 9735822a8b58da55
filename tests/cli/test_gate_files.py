"""Baselines and suppressions, as people write and save them."""

import json

import pytest

from tests.cli.cases import assert_refused, healthy, leaking, steady
from tests.html.reports import MIB, cycle, finding, hop, kept, place, repeated, repeats
from tests.support import ROOT, validate

SAMPLES = ROOT / "tests/samples"
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: f"# Zoë was here\n{text}".encode("cp1252"),
    "blank lines": lambda text: text.replace("\n", " \t\n\n").encode(),
    "comments": lambda text: f'# "a" note\n{text}# the end'.encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


@pytest.fixture
def write(tmp_path):
    def to_file(content, name="file"):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return to_file


def verdicts(result):
    return [(entry["status"], entry["reason"]) for entry in result["findings"]]


def test_the_sample_baseline_is_a_report():
    assert validate(json.loads((SAMPLES / "baseline-v1.json").read_text()))["leaks"]


@pytest.mark.parametrize("saved", SAVED_AS)
def test_the_samples_are_read_however_they_were_saved(judge, write, saved):
    baseline = write(SAVED_AS[saved]((SAMPLES / "baseline-v1.json").read_text()), "baseline")
    assert verdicts(judge(leaking(), "--baseline", baseline)) == [("in_baseline", "in the baseline at +4.0 MiB a step")]
    result = judge(leaking(), "--suppress", write(SAVED_AS[saved]((SAMPLES / "suppressions-v1.txt").read_text())))
    assert verdicts(result) == [("suppressed", "the loss history is bounded by the epoch")]
    assert [entry["pattern"] for entry in result["unused_suppressions"]] == ["vendor/*.py", "_forward_hooks"]


def test_a_baseline_accepts_only_what_is_known_and_no_faster(judge, write):
    baseline = write(leaking(finding(bytes_per_step=4 * MIB)))
    assert judge(leaking(finding(bytes_per_step=4.9 * MIB)), "--baseline", baseline)["result"] == "pass"
    assert verdicts(judge(leaking(finding(bytes_per_step=6 * MIB), cycle()), "--baseline", baseline)) == [
        ("failed", "faster than the baseline's +4.0 MiB a step"),
        ("failed", "not in the baseline"),
    ]


def test_a_baseline_without_steps_is_compared_by_time(judge, write):
    baseline = write(leaking(finding(bytes_per_step=0, bytes_per_second=MIB)))
    for factor, expected in ((1.9, "pass"), (2.1, "fail")):
        now = leaking(finding(bytes_per_step=0, bytes_per_second=factor * MIB))
        assert judge(now, "--baseline", baseline)["result"] == expected


def test_a_baseline_compares_repeats_before_time(judge, write):
    baseline = write(leaking(repeated(bytes_per_second=MIB)))
    more_of_them = repeated(bytes=1890 * MIB, bytes_per_second=9 * MIB, repeats=repeats(count=30))
    for limit in ([], ["--max-growth", "1k"]):
        result = judge(leaking(more_of_them), "--baseline", baseline, *limit)
        assert (result["result"], verdicts(result)) == (
            "pass",
            [("in_baseline", "in the baseline at +63 MiB a repeat")],
        )
    larger = repeated(bytes_per_second=MIB, repeats=repeats(bytes_each=80 * MIB))
    assert verdicts(judge(leaking(larger), "--baseline", baseline)) == [
        ("failed", "faster than the baseline's +63 MiB a repeat")
    ]


def test_a_baseline_with_no_rate_in_common_is_compared_by_size(judge, write):
    baseline = write(leaking(finding(bytes=160 * MIB)))
    assert judge(leaking(repeated(bytes_per_second=0)), "--baseline", baseline)["result"] == "pass"
    result = judge(leaking(repeated(bytes_per_second=0, bytes=300 * MIB)), "--baseline", baseline)
    assert verdicts(result) == [("failed", "larger than the baseline's 160 MiB in all")]


def test_a_suppression_accepts_a_leak_with_no_rate(judge, write):
    known = write("version 1\npath history # known")
    assert judge(leaking(repeated()), "--suppress", known, "--max-growth", "1k")["result"] == "pass"


@pytest.mark.parametrize("why", ["levelled_off", "cache"])
def test_a_leak_that_is_now_only_kept_is_no_error(judge, write, why):
    files = ["--baseline", write(leaking()), "--suppress", write("version 1\nid 7f3a91c2 # known", "known")]
    for options in (files[:2], files[2:]):
        result = judge(healthy(kept=[kept(why)]), *options)
        assert (result["result"], result["gone_from_baseline"], result["unused_suppressions"]) == ("pass", [], [])


def test_what_the_baseline_only_kept_excuses_itself_but_no_leak(judge, write):
    filling = healthy(kept=[kept("bounded", bytes_per_step=4 * MIB)])
    baseline = write(filling)
    assert judge(filling, "--baseline", baseline, "--max-growth", "1k")["result"] == "pass"
    assert verdicts(judge(leaking(), "--baseline", baseline)) == [
        ("failed", "only kept in the baseline, and now a leak")
    ]


@pytest.mark.parametrize(
    ("members", "words"), [({"kept": {}}, '"kept" must be a list'), ({"leaks": [finding(repeats=3)]}, '"bytes_each"')]
)
def test_a_baseline_with_damaged_repeats_or_kept_is_refused(ask, write, members, words):
    assert_refused(ask("gate", healthy(), "--baseline", write(healthy(**members))), words)


def test_a_fixed_leak_is_noted_unless_the_run_proves_nothing(judge, write):
    baseline = write(leaking())
    assert judge(healthy(), "--baseline", baseline)["gone_from_baseline"] == ["7f3a91c2"]
    result = judge(healthy(steady(verdict="undecided")), "--baseline", baseline)
    assert (result["result"], result["gone_from_baseline"]) == ("cannot_tell", [])


def test_accepted_growth_does_not_count_toward_a_limit(judge, write):
    answer = leaking(finding(bytes_per_step=4 * MIB), cycle(bytes_per_step=MIB))
    accepted = ["--suppress", write("version 1\nid 7f3a91c2 # known")]
    assert judge(answer, *accepted, "--max-growth", "2M")["result"] == "pass"
    assert judge(answer, *accepted, "--max-growth", "512k")["over_limit"][0]["bytes"] == MIB


def test_comments_in_a_baseline_end_at_strings(judge, write):
    text = '{"schema_version": 1, /* a\nb */ "url": "a//b\\"#", // c\n'
    text += '"leaks": [{"id": "7f3a91c2", "bytes_per_step": 5e6}]}'
    assert judge(leaking(), "--baseline", write(text))["result"] == "pass"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("LEAK 1 of 1", "not a JSON report"),
        ('{\n"schema_version": 1,\n"leaks": [],\n}', "file:4: not valid JSON"),
        ('{"schema_version": 1, "leaks": [],\n"leaks": []}', "file:2: not valid JSON: duplicate"),
        ({"schema_version": 2, "leaks": []}, "schema_version 2"),
        ({"schema_version": 1, "result": "pass"}, "result of a gate"),
        ({"name": "other"}, "not a leaktrace report"),
        ({"schema_version": 1, "leaks": [{"id": "7f3a91c2", "bytes_per_step": "4MB"}]}, 'entry 1 of "leaks"'),
        (b"\x7fELF\0\0", "not a text file"),
    ],
)
def test_a_bad_baseline_is_refused(ask, write, content, message):
    assert_refused(ask("gate", leaking(), "--baseline", write(content)), message)


PATH = [hop("global", "trainer", "Trainer"), hop("attribute", "cache", "dict"), hop("item", None, "Tensor [8, 3]")]
SITES = [
    {**place(41, "", file="/ci/my project/vendor/net.py", function="forward"), "bytes": MIB},
    {**place(7, "", file="/ci/small.py"), "bytes": 10},
]


@pytest.mark.parametrize(
    ("entry", "matches"),
    [
        ("id 7f3a91c2", True),
        ("ID: 7F3A91C2", True),
        ("id 7f3a91c3", False),
        ("site net.py", True),
        ("site ./vendor/net.py:41", True),
        ('site = "my project/vendor/*"', True),
        ("site forward", True),
        ("site train.py:90", True),
        ("site et.py", False),
        ("site net.py:4", False),
        ("site small.py", False),
        ("path cache", True),
        ("path trainer.cache", True),
        ("path Tensor [8, 3]", True),
        ("path Train*", True),
        ("path cach", False),
        ("site forward()", True),
        ("site other()", False),
        ("site Net.forward", True),
        ("site Net.forward()", True),
        ("site Other.forward()", False),
        ("site net.py:41 in forward()", True),
        ("site train.py:90   history.append(loss)", True),
        ("site *loss*", False),
        ("path .cache", True),
        ("path .trainer.cach", False),
        ("path global `trainer`", True),
        ("path local `trainer`", False),
        ("path global `trainer` > .cache", True),
        ("path global*", False),
    ],
)
def test_what_a_suppression_matches(judge, write, entry, matches):
    leak = finding(path=PATH, sites=SITES, origin={"scope": "Net.forward", "folder": "vendor", "statement": None})
    result = judge(leaking(leak), "--suppress", write(f"version 1\n{entry}\t#see #12\n"))
    assert verdicts(result) == [("suppressed", "see #12") if matches else ("failed", None)]
    assert [unused["line"] for unused in result["unused_suppressions"]] == ([] if matches else [2])


def test_several_files_add_up_and_unused_entries_do_not_fail(ask, write):
    first, second = write("version 1\nid 7f3a91c2 # a", "a"), write("version 1\nid 0c1d2e3f # b\npath gone # c", "b")
    done = ask("gate", leaking(finding(), cycle()), "--suppress", first, "--suppress", second)
    assert done.returncode == 0
    assert "b:3: unused suppression: path gone" in done.stdout and "apart from 2 accepted findings" in done.stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\nid 7f3a91c2 # known", "file:2: a suppression file begins with the line `version 1`"),
        ("version 2", "file:1: this leaktrace reads version 1"),
        ("version 1\r\n\r\nid 7f3a91c2\r\n", "file:3: the reason is missing"),
        ("version 1\nsite net.py it is known", "file:2: the reason is missing"),
        ("version 1\nid 7f3a # known", "file:2: '7f3a' is not an id"),
        ("version 1\n7f3a91c2 # known", "file:2: '7f3a91c2' is not a kind of entry"),
        ("version 1\npath # known", "file:2: `path` needs a pattern"),
    ],
)
def test_a_bad_suppression_is_refused_with_its_line(ask, write, content, message):
    assert_refused(ask("gate", leaking(), "--suppress", write(content)), message)


@pytest.mark.parametrize("option", ["--baseline", "--suppress"])
def test_a_missing_file_is_refused(ask, option):
    assert_refused(ask("gate", healthy(), option, "absent"), "cannot read absent: No such file")
