"""What the programs in this folder must show, on the host and on a GPU."""

import sys
from pathlib import Path

from tests.recorder.sources import names_on

PROGRAMS = Path(__file__).parent / "programs"


def record(trace, program, *arguments, **options):
    return trace.record([sys.executable, "-B", PROGRAMS / program, *arguments], **options)


def held_by(variable, findings):
    (finding,) = [finding for finding in findings if variable in names_on(finding)]
    return finding


def piles(report):
    return report["leaks"] + report["kept"]


def assert_joined_is_used_and_unread_leaks(report, device="cpu"):
    (leak,), (kept,) = ([each for each in report[name] if each["device"] == device] for name in ("leaks", "kept"))
    assert "unread" in names_on(leak) and (leak["use"], leak["read_at"]) == ("never_read", None)
    assert "joined" in names_on(kept) and (kept["why_kept"], kept["use"]) == ("used", "read")
    assert "torch.cat(joined)" in kept["read_at"]["source"]
    assert leak["repeats"]["count"] == kept["repeats"]["count"] == 30


def assert_only_unused_graphs_leak(report, device="cpu"):
    (leak,) = [each for each in report["leaks"] if each["device"] == device]
    assert "forgotten" in names_on(leak) and (leak["graphs"], leak["use"]) == (True, "never_read")
    kept = held_by("trained", [each for each in report["kept"] if each["device"] == device])
    assert (kept["graphs"], kept["why_kept"], kept["use"]) == (True, "used", "read")
