"""The line to change, where the line that adds the items is not the one."""

import sys

import pytest

from tests.support import checked

ANCESTRY = """
import random
class Individual:
    def __init__(self, parents=()):
        self.genes = bytes(30_000)
        self.parents = parents
def evolve():
    population = [Individual() for _ in range(16)]
    for _ in range(40):
        elite = population[:8]
        population = [Individual(tuple(random.sample(elite, 2))) for _ in range(16)]
random.seed(1)
evolve()
"""
CACHED_PROPERTY = """
import functools, json, statistics
class Clip:
    @property
    @functools.lru_cache(maxsize=None)
    def spectrum(self):
        return bytes(100_000)
@functools.lru_cache
def window(size):
    return json.dumps(size)
for _ in range(60):
    len(Clip().spectrum)
"""
HEAVY_FIELD = """
transcript = []
for number in range(40):
    scores = bytes(100_000)
    row = {"number": number}
    row["scores"] = scores
    transcript.append(row)
print(len(transcript), sum(row["number"] for row in transcript))
"""
MOCK = """
from unittest import mock
tracker = mock.MagicMock()
for _ in range(40):
    tracker.log(bytes(100_000))
"""


@pytest.mark.parametrize(
    ("program", "line", "advice"),
    [
        (ANCESTRY, "self.parents = parents", "Cut the chain"),
        (CACHED_PROPERTY, "@functools.lru_cache(maxsize=None)", "cache_clear()"),
        (HEAVY_FIELD, 'row["scores"] = scores', "small but for its `scores`"),
        (MOCK, "tracker.log(bytes(100_000))", "reset_mock()"),
    ],
    ids=["ancestry", "cached_property", "heavy_field", "mock"],
)
def test_the_culprit_and_its_advice(trace, tmp_path, program, line, advice):
    (tmp_path / "job.py").write_text(program)
    checked(trace.record([sys.executable, tmp_path / "job.py"]))
    (leak,) = trace.report()["leaks"]
    assert leak["culprit"]["source"] == line and advice in leak["advice"]
    assert 2 * leak["frees_bytes"] > leak["snapshot_bytes"]
