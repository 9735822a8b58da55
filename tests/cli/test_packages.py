"""A leak inside an installed package: whose line it is, and that ids and suppressions do not depend on that."""

import json
import sys

import pytest

from tests.cli.cases import unwrapped
from tests.support import Trace, checked

LIBRARY = """\
class Meter:
    def __init__(self):
        self.history = []

    def update(self, size):
        sample = bytearray(size)
        self.history.append(sample)
"""
PROGRAM = """\
import acme_meters

meter = acme_meters.Meter()
for step in range(40):
    meter.update(200_000)
"""


def record(project, folder):
    """The library is installed in `folder`, or lies beside the program."""
    home = project / folder
    (home / "acme_meters").mkdir(parents=True)
    (home / "acme_meters/__init__.py").write_text(LIBRARY)
    if folder:
        (home / "acme-1.2.0.dist-info").mkdir()
        (home / "acme-1.2.0.dist-info/RECORD").write_text("acme_meters/__init__.py,,\n")
    (project / "train.py").write_text(PROGRAM)
    trace = Trace(project / "trace")
    checked(trace.record([sys.executable, "train.py"], env={"PYTHONPATH": home}))
    return trace


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return record(tmp_path_factory.mktemp("installed"), "env/site-packages")


@pytest.mark.parametrize("folder", ["env/site-packages", "vendor"])
def test_the_culprit_is_the_librarys_statement_with_the_users_line(folder, tmp_path):
    (leak,) = record(tmp_path, folder).report()["leaks"]
    culprit = leak["culprit"]
    assert (culprit["source"], culprit["function"]) == ("self.history.append(sample)", "update")
    assert culprit["package"] == leak["sites"][0]["package"] == "acme 1.2.0"
    assert culprit["called_from"]["source"] == "meter.update(200_000)"
    assert [frame["function"] for frame in leak["stack"]][-1] == "<module>"


def test_the_text_names_the_package_and_what_the_advice_frees(installed):
    text = unwrapped(checked(installed.tool("report")).stdout)
    assert "culprit acme_meters/__init__.py:7 self.history.append(sample)" in text
    assert "in acme 1.2.0, called from train.py:5 meter.update(200_000)" in text
    (leak,) = installed.report()["leaks"]
    assert leak["frees_bytes"] > 0.8 * leak["snapshot_bytes"] > 0
    assert "Removing the marked reference would free" in " ".join(text.split())


@pytest.mark.parametrize("name", ["acme", "Acme_Meters", "other, acme"])
def test_own_makes_a_package_the_users(installed, name):
    (leak,) = installed.report("--own", name)["leaks"]
    assert leak["culprit"]["called_from"] is None
    assert leak["id"] == installed.report()["leaks"][0]["id"]


def test_the_id_is_the_same_when_the_package_is_not_installed(installed, tmp_path):
    assert record(tmp_path, "").report()["leaks"][0]["id"] == installed.report()["leaks"][0]["id"]


@pytest.mark.parametrize("site", ["__init__.py:6", "train.py:5", "update"])
def test_why_matches_any_frame(installed, site):
    assert ".history: list" in checked(installed.tool("why", "--site", site)).stdout


APPLICATION = """
BLOCKS = []
def main():
    for step in range(60):
        note = [str(step)] * 99
        BLOCKS.append(bytearray(200_000))
        time.sleep(0.012)
import time
"""


@pytest.mark.parametrize("script", ["acme", "run.py"])
def test_an_installed_program_is_judged_whoever_calls_it(script, trace, tmp_path):
    packages = tmp_path / "site-packages"
    (packages / "acme_app-1.0.dist-info").mkdir(parents=True)
    (packages / "acme_app.py").write_text(APPLICATION)
    (tmp_path / script).write_text("import sys\nfrom acme_app import main\nsys.exit(main())\n")
    checked(trace.record([sys.executable, script], env={"PYTHONPATH": packages}))
    (finding,) = trace.report()["leaks"]
    assert finding["culprit"]["source"] == "BLOCKS.append(bytearray(200_000))"


def test_an_annotation_is_on_a_line_of_the_repository(installed, tmp_path):
    project = installed.directory.parent
    done = installed.tool("gate", "--format", "github", env={"GITHUB_WORKSPACE": project})
    assert "::error file=train.py,line=5," in done.stdout

    (tmp_path / "src/acme_meters").mkdir(parents=True)
    (tmp_path / "src/acme_meters/__init__.py").write_text(LIBRARY)
    done = installed.tool("gate", "--format", "github", "--own", "acme", env={"GITHUB_WORKSPACE": tmp_path})
    assert "::error file=src/acme_meters/__init__.py,line=7," in done.stdout


def test_what_the_first_release_said_still_matches(installed, tmp_path):
    report = installed.report()
    former = report["leaks"][0]["former_ids"][0]
    for entry, status in [(f"id {former}", 0), ("site train.py:5", 0), ("site train.py:3", 1)]:
        (tmp_path / "accepted.txt").write_text(f"version 1\n{entry}  # known\n")
        assert installed.tool("gate", "--suppress", tmp_path / "accepted.txt").returncode == status
    report["leaks"][0]["id"] = former
    (tmp_path / "baseline.json").write_text(json.dumps(report))
    result = json.loads(
        checked(installed.tool("gate", "--baseline", tmp_path / "baseline.json", "--format", "json")).stdout
    )
    assert result["gone_from_baseline"] == []
