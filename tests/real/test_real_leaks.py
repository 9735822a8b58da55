"""Leaks that released packages had are traced to their holder and statement, and the releases that fixed them pass."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import BUILD, validate

HERE = Path(__file__).resolve().parent
# The scorers are scripts too, which import each other by name.
sys.path.insert(0, str(HERE.parent / "acceptance"))

import answers  # noqa: E402

TORCH_2_5_PYTHON = os.environ.get("LEAKTRACE_TORCH_2_5_PYTHON")


def each_program(folder):
    return pytest.mark.parametrize("program", sorted((HERE / folder).glob("*.py")), ids=lambda path: path.stem)


@pytest.fixture(autouse=True)
def reports_follow_the_schema(monkeypatch):
    report = answers.Trace.report
    monkeypatch.setattr(answers.Trace, "report", lambda trace: validate(report(trace)))


@each_program("leaks")
def test_a_leak_in_a_library_is_explained(program, tmp_path):
    assert answers.faults_of(program, SimpleNamespace(python=sys.executable, build=BUILD), tmp_path) == []


@pytest.mark.skipif(not TORCH_2_5_PYTHON, reason="needs LEAKTRACE_TORCH_2_5_PYTHON, which `make test-real` sets")
@each_program("leaks/torch_2.5")
def test_a_leak_on_pytorch_2_5_is_explained(program, tmp_path, request):
    if program.stem == "pearson_metric":
        request.applymarker(pytest.mark.xfail(strict=True, reason="inputs that are read once complete pass the gate"))
    assert answers.faults_of(program, SimpleNamespace(python=TORCH_2_5_PYTHON, build=BUILD), tmp_path) == []
