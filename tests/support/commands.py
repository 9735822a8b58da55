"""Runs commands so that none of them outlives its test."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LEAKTRACE_BUILD", ROOT / "build"))
LIBRARY = BUILD / "libleaktrace.so"
TOOL = BUILD / "leaktrace"
# Tests run side by side, and idle OpenMP threads would spin on each other's cores.
DEFAULTS = {"OMP_WAIT_POLICY": "PASSIVE"}
TIMEOUT = 300


@contextlib.contextmanager
def started(command, *, cwd=None, env=None, **options):
    """A Popen, killed with its group if left running. `env` adds to the environment; None removes a variable."""
    variables = {**os.environ, **DEFAULTS, **(env or {})}
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    with subprocess.Popen(
        [str(word) for word in command],
        cwd=cwd,
        env={name: str(value) for name, value in variables.items() if value is not None},
        text=True,
        errors="replace",
        start_new_session=True,
        **options,
    ) as process:
        try:
            yield process
        except BaseException:
            _kill_group(process)
            raise
        # After a clean end, a snapshot may still be being written.
        if process.poll() is None:
            _kill_group(process)


def _kill_group(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def run(command, *, timeout=TIMEOUT, **options):
    """Like subprocess.run with captured text, but a time-out ends the command's children too."""
    with started(command, **options) as process:
        out, err = process.communicate(timeout=timeout)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def checked(done):
    """Fails the test, with the command's output, unless it exited 0."""
    assert done.returncode == 0, f"{done.args} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def leaktrace(*arguments, **options):
    """Runs the built tool."""
    return run([TOOL, *arguments], **options)


def compile_c(source, directory, *flags, name="program", compiler="cc"):
    """Compiles a C file (a Path) or C text (a str) into `directory`, and returns the output's path."""
    if isinstance(source, str):
        text, source = source, directory / f"{name}.c"
        source.write_text(text)
    output = directory / name
    # Without -fno-builtin the compiler removes the allocations that a test wants to see.
    options = ["-g", "-O1", "-fno-builtin", "-pthread", f"-I{ROOT / 'include'}"]
    checked(run([compiler, *options, source, "-o", output, *flags]))
    return output
