"""Unrelated code before, around and after a job does not change its verdict."""

import sys
from types import SimpleNamespace

import mixes
import pytest

from tests.support import BUILD

OPTIONS = SimpleNamespace(python=sys.executable, build=BUILD, seed=0, torch=False, folders=None)


@pytest.mark.parametrize("number", range(24))
def test_a_generated_program_gets_its_verdict(number, tmp_path):
    assert mixes.faults_of(OPTIONS, *mixes.choose(OPTIONS, number), tmp_path) == []
