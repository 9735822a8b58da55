"""What a report calls never read can be filled with NaN, and the program's results stay the same."""

import sys
from pathlib import Path

import pytest

from tests.support import checked, run

PROGRAM = Path(__file__).parent / "programs" / "collects.py"


@pytest.mark.parametrize("model", ["gpt2", "resnet", "compiled"])
def test_tensors_that_were_never_read_do_not_matter(model, trace):
    command = [sys.executable, PROGRAM, model]
    results = trace.record(command, timeout=900).stdout
    report = trace.report()
    findings = [finding for section in ("leaks", "minor", "kept") for finding in report[section]]
    unread = [finding["path"][1]["name"] for finding in findings if finding["use"] == "never_read"]
    # Compiled kernels read without an operator, so there nothing is known to be unread.
    assert ("scores" in unread) == (model != "compiled")
    assert checked(run([*command, *unread], timeout=900)).stdout == results
    assert checked(run([*command, "saved"], timeout=900)).stdout != results
