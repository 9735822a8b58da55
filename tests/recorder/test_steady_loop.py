"""A loop that has stopped growing is recorded more cheaply. A leak that starts later must lose nothing by that."""

import sys

import pytest

from tests.recorder.sources import line_of, names_on
from tests.support import checked

PROGRAM = """\
import torch

model = torch.nn.Linear(8, 8)
history = []
for step in range(400):
    loss = model(torch.ones(4, 8)).sum()
    loss.backward()
    if step >= 50:
        history.extend({kept} for _ in range(16))  # leak
"""


@pytest.mark.parametrize("kept", ["bytes(1800)", "torch.zeros(450)"])
def test_a_leak_that_starts_late_has_its_site(kept, trace, tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM.format(kept=kept))
    checked(trace.record([sys.executable, tmp_path / "train.py"]))
    (leak,) = trace.report()["leaks"]
    assert "history" in names_on(leak)
    assert leak["sites"][0]["line"] == leak["culprit"]["line"] == line_of(PROGRAM, "# leak")
