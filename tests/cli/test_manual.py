"""The manual's commands, run from its text; its links and variables; and the schemas' descriptions."""

import json
import re
import sys

import pytest

from tests.support import BUILD, ROOT, run

DOCS = ROOT / "docs"


def without_figures(text):
    return re.sub(r"\d[\d,.]*( [KMG]iB| B\b)?", "N", " ".join(text.split()))


@pytest.mark.parametrize(
    ("page", "program"),
    [
        ("c.md", "server.cpp"),
        pytest.param("false-alarms.md", "buffer.py", marks=pytest.mark.slow),
        pytest.param("tutorial.md", "train.py", marks=pytest.mark.slow),
    ],
)
def test_a_pages_commands_print_what_it_shows(tmp_path, page, program):
    text = (DOCS / page).read_text()
    fenced = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
    sources = [body for language, body in fenced.findall(text) if language]
    (tmp_path / program).write_text(sources[0] if sources else (ROOT / "examples" / program).read_text())
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (tmp_path / "bin/python").chmod(0o755)
    printed = ""
    for command in re.findall(r"^ {4,}(\S.*)", fenced.sub("", text), re.MULTILINE):
        done = run(["sh", "-c", command], cwd=tmp_path, env={"PATH": f"{BUILD}:{tmp_path}/bin:/usr/bin:/bin"})
        assert done.returncode == command.endswith("# exits 1"), done
        printed += done.stdout + done.stderr
    for shown in (body for language, body in fenced.findall(text) if not language):
        for part in re.split(r"\[\.\.\.\]|\n", shown):
            assert without_figures(part) in without_figures(printed)


@pytest.mark.slow
def test_every_link_within_the_manual_leads_somewhere():
    broken = []
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            broken += [] if target.exists() and (not anchor or anchor in anchors) else [f"{page.name}: {path}#{anchor}"]
    assert broken == []


def test_every_variable_that_is_read_is_in_the_table():
    sources = [*ROOT.glob("preload/*/*.c"), *ROOT.glob("analyzer/*/*.c"), *ROOT.glob("python/leaktrace/*.py")]
    names = {name for source in sources for name in re.findall(r'"(LEAKTRACE_\w+)"', source.read_text())}
    assert {name for name in names if f"`{name}`" not in (DOCS / "variables.md").read_text()} == set()


@pytest.mark.parametrize("schema", sorted(ROOT.glob("schemas/*.schema.json")), ids=lambda path: path.name)
def test_every_field_of_a_schema_is_described(schema):
    undescribed = []

    def check(node):
        undescribed.extend(name for name, field in node.get("properties", {}).items() if not field.get("description"))
        return node

    json.loads(schema.read_text(), object_hook=check)
    assert undescribed == []
