"""Programs with known answers: each leak is diagnosed, each fixed or healthy program passes, each habit survives."""

import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import score
import survive
import traced

from tests.support import BUILD, checked, run

HERE = Path(__file__).resolve().parent
PYTHON = os.environ.get("LEAKTRACE_CASE_PYTHON", sys.executable)
FOLDERS = ("founding", "reported", "extra", "clean")
CASES = sorted(path for folder in FOLDERS for path in (HERE / folder).iterdir() if path.suffix in (".py", ".cpp"))


@pytest.fixture(scope="module")
def version():
    """PyTorch's, without importing it. A free-threaded Python has rates of its own."""
    if "free-threading" in checked(run([PYTHON, "-VV"])).stdout:
        return "free-threaded"
    ask = "import importlib.metadata as m; print(m.version('torch'))"
    return ".".join(re.findall(r"\d+", checked(run([PYTHON, "-c", ask])).stdout)[:3])


def sampled(index, case):
    """`make test` has the founding cases, and one in ten of the others. Compiling against libtorch takes a minute."""
    quick = case.suffix == ".py" and (case.parent.name == "founding" or index % 10 == 0)
    return pytest.param(case, id=f"{case.parent.name}/{case.stem}", marks=() if quick else pytest.mark.slow)


@pytest.mark.parametrize("case", [sampled(*each) for each in enumerate(CASES)])
def test_case_is_diagnosed(case, version, tmp_path):
    try:
        faults, culprit = score.score(case, SimpleNamespace(python=PYTHON, build=BUILD), version, tmp_path)
    except traced.Failure as failure:
        if sys.executable != PYTHON and str(failure).startswith("c++ exited"):
            pytest.skip("this release's headers do not compile here")
        raise
    assert faults == []
    assert culprit in ("right", "")


@pytest.mark.parametrize("source", sorted(HERE.glob("habits/*.c")), ids=lambda source: source.stem)
def test_awkward_program_runs_unharmed_with_its_leak_exact(source, tmp_path):
    assert survive.check(source, BUILD, tmp_path) is None  # it raises on any fault
