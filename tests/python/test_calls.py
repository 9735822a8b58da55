"""leaktrace.step(), leaktrace.snapshot() and the launcher."""

import sys

from tests.support import LIBRARY, checked, run

PROGRAM = """
import leaktrace

kept = []
for step in range(37):
    for _ in range(10):
        kept.append(bytearray(10_000))
    leaktrace.step()
    if step == 20:
        leaktrace.snapshot("halfway \\u00e9")
leaktrace.snapshot()
print(leaktrace.is_traced())
"""


def test_untraced_the_calls_do_nothing(package, tmp_path):
    done = checked(run([sys.executable, "-c", PROGRAM], env=package, cwd=tmp_path))

    assert (done.stdout, done.stderr) == ("False\n", "")
    assert [path.name for path in tmp_path.rglob("*")] == ["tmp"]


def test_traced_they_mark_steps_and_take_snapshots(package, trace):
    done = checked(trace.record([sys.executable, "-c", PROGRAM], env=package))
    (process,) = trace.report("--show-values")["processes"]

    assert done.stdout == "True\n"
    assert (process["steps"], process["step_source"], process["verdict"]) == (37, "marked", "grows")
    asked = [(shot["step"], shot["label"]) for shot in process["snapshots"] if shot["reason"] == "label"]
    assert asked == [(21, "halfway \u00e9"), (37, None)]


def test_the_launcher_leaves_no_mark_of_python_on_the_command(package, tmp_path):
    command = ["sh", "-c", "grep SigIgn /proc/self/status; echo ${LC_CTYPE-unset}; exit 7"]
    plain = {**package, "LANG": None, "LC_ALL": None, "LC_CTYPE": None}
    launcher = [sys.executable, "-m", "leaktrace"]

    traced = run([*launcher, "run", "-o", tmp_path / "trace", "--", *command], env=plain)

    assert (traced.returncode, traced.stdout) == (7, run(command, env=plain).stdout)
    assert checked(run([*launcher, "libpath"], env=package)).stdout.strip() == str(LIBRARY.resolve())
