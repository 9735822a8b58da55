"""The unit in which growth is given."""

import pytest

from tests.evidence.checks import record
from tests.recorder.sources import names_on
from tests.support import checked


def test_an_optimizers_steps_are_the_unit_beside_longer_loops(trace):
    checked(record(trace, "long_loop.py"))
    report = trace.report()
    (process,), (leak,) = report["processes"], report["leaks"]
    assert process["steps"] == leak["steps"] == 20 and "history" in names_on(leak)
    assert leak["bytes_per_step"] == pytest.approx(4 * 64 * 1024, rel=0.05)
