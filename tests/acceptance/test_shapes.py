"""The same leak gets the same verdict in every shape of program, and healthy programs of every shape pass."""

import sys
from pathlib import Path
from types import SimpleNamespace

import answers
import matrix
import pytest

from tests.support import BUILD

HERE = Path(__file__).resolve().parent
OPTIONS = SimpleNamespace(python=sys.executable, build=BUILD)
MECHANISMS = matrix.listed([matrix.HERE], "mechanisms", [])
SHAPES = matrix.listed([matrix.HERE], "shapes", [])
PROGRAMS = sorted(
    path for folder in ("lifetimes", "verdict", "causes", "bytes") for path in (HERE / folder).glob("*.py")
)
QUICK_PROGRAMS = {
    "accumulation_on_threads",
    "autocast_around_loop",
    "comprehension",
    "cycle_only_at_exit",
    "evaluation_collects",
    "graph_in_last_test",
    "healthy_ring_full_late",
    "out_of_memory_at_step_four",
    "summary_after_leak",
    "three_folds",
    "token_loop",
    "tracker_two_holders",
}


def case(*values, quick):
    return pytest.param(*values, id="-".join(value.stem for value in values), marks=() if quick else pytest.mark.slow)


# Every third pair of the diagonal, which has each mechanism and each shape once.
@pytest.mark.parametrize(
    ("mechanism", "shape"),
    [case(m, s, quick=i == j and i % 3 == 2) for i, m in enumerate(MECHANISMS) for j, s in enumerate(SHAPES)],
)
def test_a_leak_fails_and_its_fix_passes(mechanism, shape, tmp_path):
    leak, culprit, fixed = matrix.judge(OPTIONS, mechanism, shape, tmp_path)
    assert (leak, culprit, fixed) == ("right", "right", "passes")


@pytest.mark.parametrize("program", [case(path, quick=path.stem in QUICK_PROGRAMS) for path in PROGRAMS])
def test_a_program_gets_its_verdict(program, tmp_path):
    assert answers.faults_of(program, OPTIONS, tmp_path) == []
