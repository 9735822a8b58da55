"""`%leaktrace`: the current report, in a notebook's cell."""

import atexit
import html
import json
import shlex
from typing import Any

from IPython.core.error import UsageError

from leaktrace import snapshot
from leaktrace._cells import Cells
from leaktrace._live import LiveTrace, TracingError, Window

_NOT_TRACED = 'this kernel is not traced. Run `leaktrace kernel` in a terminal, then choose "Python (leaktrace)"'

# The frame keeps the report's styles out of the notebook, and its script away from the notebook's page.
_FRAME = """<p>{caption}</p>
<div style="height: 720px; resize: vertical; overflow: hidden">
<iframe title="leaktrace report" sandbox="allow-scripts" style="width: 100%; height: 98%; border: 0" srcdoc="{page}">
</iframe></div>"""


class Magic:
    def __init__(self, shell: Any, trace: LiveTrace) -> None:
        self._shell = shell
        self._trace = trace
        self._cells = Cells(shell)
        # A kernel that is killed leaves its trace and sources behind, for `leaktrace report`.
        atexit.register(self._cells.remove_sources)
        atexit.register(trace.remove_if_temporary)

    def _report(self, window: Window | None, form: str, *options: str) -> str:
        done = self._trace.ask("report", window, "--format", form, *options)
        if done.returncode != 0:
            raise UsageError(done.stderr.strip())
        return self._cells.rename(done.stdout)

    def _latest_loop(self) -> tuple[str, Window]:
        for name, window in self._cells.latest_first():
            processes = json.loads(self._report(window, "json"))["processes"]
            if any(process["verdict"] != "undecided" for process in processes):
                return f"The loop in {name}", window
        raise UsageError("no recent cell has a loop of enough repeats to judge. `%leaktrace --all` shows the whole run")

    def _why(self, arguments: list[str]) -> None:
        if arguments and not arguments[0].startswith("-"):
            arguments.insert(0, "--name")
        snapshot(label := f"%leaktrace why {self._shell.execution_count}")
        done = self._trace.ask("why", None, "--label", label, *map(self._cells.file_of, arguments))
        if done.returncode > 1:
            raise UsageError(done.stderr.strip())
        self._shell.display_pub.publish({"text/plain": self._cells.rename(done.stdout)})

    def leaktrace(self, line: str) -> None:
        """Show the report on the latest cell that ran a loop.

        --all          on the kernel's whole run instead
        --text         as text only
        --show-values  with dict keys and command-line values, which may be secrets

        `%leaktrace why [NAME]` shows who holds memory now. It takes the options of `leaktrace why`.
        """
        if line.split()[:1] == ["why"]:
            try:
                arguments = shlex.split(line)[1:]
            except ValueError as error:
                raise UsageError(f"%leaktrace why: {error}") from None
            self._why(arguments)
            return
        options = set(line.split())
        if unknown := options - {"--all", "--text", "--show-values"}:
            raise UsageError(f"%leaktrace takes --all, --text and --show-values, or why, not {min(unknown)}")
        subject, window = ("The kernel's whole run", None) if "--all" in options else self._latest_loop()
        caption = f"{subject}; the trace is in {self._trace.directory}"
        passed_on = options & {"--show-values"}
        bundle = {"text/plain": f"{caption}\n\n{self._report(window, 'text', *passed_on)}"}
        if "--text" not in options:
            page = self._report(window, "html", *passed_on)
            bundle["text/html"] = _FRAME.format(caption=html.escape(caption), page=html.escape(page))
        self._shell.display_pub.publish(bundle)


def _refuse(_line: str) -> None:
    raise UsageError(_NOT_TRACED)


def register(shell: Any) -> None:
    try:
        magic = Magic(shell, LiveTrace()).leaktrace
    except TracingError:
        shell.register_magic_function(_refuse, "line", "leaktrace")
    else:
        shell.register_magic_function(magic, "line", "leaktrace")
