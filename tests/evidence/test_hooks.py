"""Hooks that are too small and too rare for their bytes to show."""

import pytest

from tests.evidence.checks import record
from tests.support import checked


@pytest.mark.parametrize(
    ("way", "count"), [("closure_on_one_layer", 6), ("function_on_every_layer", 180), ("function_on_every_weight", 360)]
)
def test_hooks_that_pile_up_on_one_owner_fail(trace, way, count):
    checked(record(trace, "registering.py", way))
    (leak,) = trace.report()["leaks"]
    assert leak["held_by"] == "hook" and "handle.remove()" in leak["advice"]
    assert leak["culprit"]["function"] == way and ".register_" in leak["culprit"]["source"]
    assert leak["repeats"]["count"] in (6, pytest.approx(count, rel=0.1))


@pytest.mark.parametrize("way", ["on_another_layer_each_time", "on_every_layer_once_at_the_end", "removed_again"])
def test_one_hook_on_each_owner_passes(trace, way):
    checked(record(trace, "registering.py", way))
    assert trace.tool("gate").returncode == 0


def test_the_empty_tables_of_removed_hooks_pass(trace):
    checked(record(trace, "calibrating.py"))
    assert trace.tool("gate").returncode == 0
