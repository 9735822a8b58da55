"""What Python's collector frees was garbage, whether or not a snapshot saw it."""

import sys

import pytest

from tests.support import checked

JOB = """
import gc, sys
class Request:
    def __init__(self, kept):
        self.body, self.itself = bytes(200_000), self
        kept.append(self)
def serve(leaks):
    kept = []
    for _ in range(40):
        Request(kept if leaks else [])
    if not leaks:
        gc.collect()
    return kept
gc.set_threshold(1_000_000)
kept = serve(sys.argv[1] == "leaks")
"""


@pytest.mark.parametrize(("way", "where", "reach"), [("garbage", "kept", "awaiting_gc"), ("leaks", "leaks", "unknown")])
def test_without_a_snapshot_only_what_was_collected_before_the_exit_is_garbage(trace, way, where, reach):
    checked(trace.record([sys.executable, "-c", JOB, way]))
    for snapshot in trace.directory.glob("*.ltsnap"):
        snapshot.unlink()
    report = trace.report()
    assert [each["reach"] for each in report[where]] == [reach] and len(report["leaks"] + report["kept"]) == 1


ENGINE = """
import gc, torch
class Engine:
    def __init__(self):
        self.itself = self
        self.caches = [torch.zeros(2048, 1024) for _ in range(16)]
    def generate(self):
        for position in range(16):
            for cache in self.caches:
                cache[position] = torch.randn(1024)
for _ in range(2):
    Engine().generate()
    gc.collect()
"""


def test_what_was_used_before_its_owner_was_collected_did_not_pile_up_as_garbage(trace):
    checked(trace.record([sys.executable, "-c", ENGINE]))
    for snapshot in trace.directory.glob("*.ltsnap"):
        snapshot.unlink()
    report = trace.report()
    assert not report["leaks"] and [each["reach"] for each in report["kept"]] == ["unknown"]
