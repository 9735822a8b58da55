"""The CI snippets of docs/gate.md, run from its text in a project that has only a script."""

import re
import sys

import pytest

from tests.support import BUILD, ROOT, run

SNIPPETS = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/gate.md").read_text(), re.DOTALL)
TRAIN = """
import ctypes
history = []
for _ in range(50):
    batch = bytearray(200_000)
    if {leaks}:
        history.append(batch)
    ctypes.CDLL(None).leaktrace_step()
"""


def commands_of(snippet):
    """Each leaktrace command, with the lines that YAML folds into it."""
    found = re.findall(r"(leaktrace \w+ .*(?:\n +--.*)*)", snippet)
    return [" ".join(command.split()) for command in found]


@pytest.mark.parametrize("leaks", [False, True])
@pytest.mark.parametrize("snippet", SNIPPETS, ids=["github", "gitlab"])
def test_a_snippet_works_as_pasted(tmp_path, snippet, leaks):
    (tmp_path / "train.py").write_text(TRAIN.format(leaks=leaks))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to(sys.executable)
    env = {"PATH": f"{BUILD}:{tmp_path}/bin:/usr/bin:/bin", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    done = [run(["sh", "-c", command], cwd=tmp_path, env=env) for command in commands_of(snippet)]
    assert [each.returncode for each in done] == [int(leaks), 0], done
    for artifact in re.findall(r"leaks\.\w+", snippet):
        assert (tmp_path / artifact).stat().st_size
