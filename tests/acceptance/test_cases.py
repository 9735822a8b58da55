"""Programs with known answers: each leak is diagnosed, each fixed or healthy program passes, each habit survives."""

import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import BUILD, checked, run, validate

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE))

import score  # noqa: E402
import survive  # noqa: E402
import traced  # noqa: E402

PYTHON = os.environ.get("LEAKTRACE_CASE_PYTHON", sys.executable)
CASES = sorted(path for path in HERE.glob("*/*") if path.suffix in (".py", ".cpp"))


@pytest.fixture(scope="module")
def version():
    """PyTorch's, without importing it."""
    ask = "import importlib.metadata as m; print(m.version('torch'))"
    return ".".join(re.findall(r"\d+", checked(run([PYTHON, "-c", ask])).stdout)[:3])


@pytest.fixture(autouse=True)
def reports_follow_the_schema(monkeypatch):
    report = traced.Trace.report
    monkeypatch.setattr(traced.Trace, "report", lambda trace: validate(report(trace)))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.stem}")
def test_case_is_diagnosed(case, version, tmp_path):
    try:
        faults, culprit = score.score(case, SimpleNamespace(python=PYTHON, build=BUILD), version, tmp_path)
    except traced.Failure as failure:
        if sys.executable != PYTHON and str(failure).startswith("c++ exited"):
            pytest.skip("this release's headers do not compile here")
        raise
    assert faults == []
    assert culprit != "wrong"


@pytest.mark.parametrize("source", sorted(HERE.glob("habits/*.c")), ids=lambda source: source.stem)
def test_awkward_program_runs_unharmed_with_its_leak_exact(source, tmp_path):
    assert survive.check(source, BUILD, tmp_path) is None  # it raises on any fault
