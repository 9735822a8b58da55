"""The `leaktrace` command of a pip install: it becomes the real tool."""

import contextlib
import os
import signal
import sys

from leaktrace._tool import TOOL


def _original_environment() -> dict[bytes, bytes]:
    """In the C locale Python adds LC_CTYPE to its environment, which must not reach the traced program."""
    environment = dict(os.environb)
    with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as original:
        locale = [entry for entry in original.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
        environment.pop(b"LC_CTYPE", None)
        if locale:
            environment[b"LC_CTYPE"] = locale[0].partition(b"=")[2]
    return environment


def main() -> int:
    arguments = sys.argv[1:]
    # The python3 on PATH may not be the one that this package is installed in. A later --python still wins.
    if arguments[:1] in (["kernel"], ["doctor"]):
        arguments.insert(1, f"--python={sys.executable}")

    # Python ignores these, and an ignored signal stays ignored through exec.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execve(TOOL, [TOOL, *arguments], _original_environment())
    except OSError as error:
        print(f"leaktrace: cannot run {TOOL}: {error.strerror}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
