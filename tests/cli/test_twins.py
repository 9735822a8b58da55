"""Different findings with the same id."""

import json
import re
import sys

import pytest

from tests.cli.cases import leaking, unwrapped
from tests.html.reports import MIB, finding
from tests.support import Trace, checked, leaktrace

PROGRAM = """
import sys
class Encoder:
    def __init__(self):
        self.cache = []
    def forward(self):
        self.cache.append(bytearray(200_000))
class Decoder:
    def __init__(self):
        self.cache = []
    def forward(self):
        self.cache.append(bytearray(200_000))
parts = [globals()[name]() for name in sys.argv[1:]]
for _ in range(60):
    for part in parts:
        part.forward()
"""


def twin(scope="Net.forward", folder="a", statement="self.cache.append(x)", **members):
    return finding(origin={"scope": scope, "folder": folder, "statement": statement}, **members)


@pytest.mark.parametrize(
    ("before", "now", "accepted"),
    [
        ([twin()], [twin(), twin("Other.forward")], [True, False]),
        ([twin()], [twin("Other.forward")], [False]),
        ([twin()], [twin(folder="b"), twin()], [False, True]),
        ([twin()], [twin(statement="other.cache.append(x)"), twin()], [False, True]),
        ([twin()], [twin(folder="src/a", statement="self.cache.append(y)")], [True]),
        ([twin()], [twin(folder="b"), twin(folder=""), twin(folder="data")], [False, False, False]),
        ([twin()], [twin(None, statement=None)], [True]),
        ([finding()], [twin(), twin("Other.forward")], [True, True]),
        ([twin(), twin("Other.forward", bytes_per_step=MIB)], [twin(), twin("Other.forward")], [True, False]),
    ],
)
def test_which_twins_a_baseline_accepts(judge, tmp_path, before, now, accepted):
    (tmp_path / "baseline").write_text(json.dumps(leaking(*before)))
    result = judge(leaking(*now), "--baseline", "baseline")
    assert [entry["status"] == "in_baseline" for entry in result["findings"]] == accepted


def test_twins_are_reported_apart(ask):
    both = leaking(twin(), twin("Other.forward"))
    assert "LEAK 2 of 2" in ask("report", both).stdout
    names = re.findall(r'name="(leak .*?)"', ask("gate", both, "--format", "junit").stdout)
    assert len(set(names)) == 2


def test_a_baseline_of_one_class_does_not_accept_another(tmp_path):
    def record(name, moved, *classes):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.py").write_text("\n" * moved + PROGRAM)
        trace = Trace(tmp_path / name / "trace")
        checked(trace.record([sys.executable, "model.py", *classes]))
        return trace

    baseline = tmp_path / "baseline.json"
    baseline.write_text(json.dumps(record("first", 0, "Encoder").report()))
    assert record("moved", 5, "Encoder").tool("gate", "--baseline", baseline).returncode == 0

    both = record("both", 5, "Encoder", "Decoder")
    assert len({leak["id"] for leak in both.report()["leaks"]}) == 1
    done = both.tool("gate", "--baseline", baseline)
    assert done.returncode == 1 and "another statement, in Encoder.forward" in unwrapped(done.stdout)

    diff = json.loads(checked(leaktrace("diff", baseline, both.directory, "--format", "json")).stdout)
    assert [leak["origin"]["scope"] for leak in diff["new"] if leak["listed_in"] == "leaks"] == ["Decoder.forward"]


def test_a_baseline_of_one_folder_does_not_accept_another(tmp_path):
    def record(checkout, package):
        folder = tmp_path / checkout / package / "layers"
        folder.mkdir(parents=True)
        (folder / "model.py").write_text(PROGRAM.partition("parts =")[0])
        loop = f"from {package}.layers.model import Encoder\npart = Encoder()\nfor _ in range(60):\n    part.forward()"
        (tmp_path / checkout / "main.py").write_text(loop)
        trace = Trace(tmp_path / checkout / "trace")
        checked(trace.record([sys.executable, "main.py"]))
        return trace

    baseline = tmp_path / "baseline.json"
    baseline.write_text(json.dumps(record("first", "enc").report()))
    checked(record("moved", "enc").tool("gate", "--baseline", baseline))
    done = record("other", "dec").tool("gate", "--baseline", baseline)
    assert done.returncode == 1 and "another statement, in enc/layers/" in unwrapped(done.stdout)
