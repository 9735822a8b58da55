"""What pytest and the notebook kernel share: start again under the tracer, and ask about the running process."""

import contextlib
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from leaktrace import _recorder
from leaktrace._tool import TOOL

# The pid that was restarted under the tracer, and so owns a trace directory that nobody asked to keep.
_OWNER = "LEAKTRACE_TEMPORARY_OWNER"
_RESTARTED = "LEAKTRACE_RESTARTED"


class TracingError(Exception):
    """This process cannot be traced; the message says why."""


def _library() -> str:
    try:
        done = subprocess.run([TOOL, "libpath"], capture_output=True, check=False)
    except OSError as error:
        raise TracingError(f"cannot run {TOOL}: {error.strerror}") from None
    if done.returncode != 0:
        raise TracingError(os.fsdecode(done.stderr).strip())
    return os.fsdecode(done.stdout).rstrip("\n")


def restart_traced(arguments: list[str], purpose: str) -> NoReturn:
    """Replaces this process with `python ARGUMENTS` under the tracer."""
    pid = str(os.getpid())
    library = _library()
    if os.environ.get(_RESTARTED) == pid:
        raise TracingError(f"{sys.executable} did not load {library}; `leaktrace doctor` may say why")

    preload = ":".join(filter(None, [library, os.environ.get("LD_PRELOAD")]))
    environment = {**os.environ, "LD_PRELOAD": preload, "LEAKTRACE_QUIET": "1", _RESTARTED: pid}
    if directory := os.environ.get("LEAKTRACE_OUTPUT"):
        environment["LEAKTRACE_OUTPUT"] = os.path.abspath(directory)
    else:
        directory = tempfile.mkdtemp(prefix=f"leaktrace-{purpose}-")
        Path(directory, ".gitignore").write_text("*\n", encoding="ascii")
        environment |= {"LEAKTRACE_OUTPUT": directory, _OWNER: pid}
    sys.stdout.flush()
    sys.stderr.flush()
    os.execve(sys.executable, [sys.executable, *arguments], environment)


def trace_time() -> str:
    """Unix time as the trace counts it: unmoved by a suspend, a clock that is set, or a test's fake time.time()."""
    seconds, nanoseconds = divmod(_recorder.time() if _recorder.time else 0, 10**9)
    return f"{seconds}.{nanoseconds:09}"


def _new_section() -> None:
    if _recorder.section is not None:
        _recorder.section()


@dataclass
class Window:
    """A stretch of this process's run, with a loop of its own."""

    since: str = ""
    until: str = ""

    def open(self) -> None:
        self.since = trace_time()
        _new_section()

    def close(self) -> None:
        _new_section()
        self.until = trace_time()


class LiveTrace:
    """The trace that this process is writing."""

    def __init__(self) -> None:
        if _recorder.directory is None:
            raise TracingError("this process is not traced")
        self.directory = Path(os.fsdecode(_recorder.directory()))
        self._owner = os.environ.get(_OWNER)
        # The tool itself must not be recorded into the trace that it reads.
        self._environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}

    def ask(self, verb: str, window: Window | None, *options: str) -> subprocess.CompletedProcess[str]:
        """Runs `leaktrace VERB` on this process alone."""
        command = [TOOL, verb, str(self.directory), "--pid", str(os.getpid()), *options]
        if window:
            command += ["--since", window.since, "--until", window.until]
        return subprocess.run(
            command,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )

    def remove_if_temporary(self) -> None:
        """The recorder writes until this process is gone, so a shell waits for that: the end of a pipe."""
        if self._owner != str(os.getpid()):
            return
        read_end, _open_until_exit = os.pipe()
        streams = [(os.POSIX_SPAWN_DUP2, read_end, number) for number in (0, 1, 2)]
        command = ["sh", "-c", 'read -r _; rm -rf -- "$0"', str(self.directory)]
        with contextlib.suppress(OSError):
            os.posix_spawn("/bin/sh", command, {"PATH": os.defpath}, file_actions=streams)
