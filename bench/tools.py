"""How each tool is put around a command. It writes into the directory that it is given."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.runner import Command
from bench.setting import PROGRAMS, STEPS, Setting

HEAPTRACK_MEMORY_CAP = 4 << 30
COMPARED = ("leaktrace", "memray", "heaptrack")  # in every table that has several tools


def leaktrace(setting: Setting, command: Command, output: Path) -> Command:
    library = setting.build / "libleaktrace.so"
    return Command(command.words, {"LD_PRELOAD": str(library), "LEAKTRACE_OUTPUT": str(output), "LEAKTRACE_QUIET": "1"})


def memray(_: Setting, command: Command, output: Path) -> Command:
    options: list[str | Path] = ["--quiet", "--follow-fork", "-o", output / "memray.bin"]
    return Command([sys.executable, "-m", "memray", "run", *options, *command.words[1:]])


def heaptrack(_: Setting, command: Command, output: Path) -> Command:
    if command.words[0] == sys.executable:
        return Command(["heaptrack", "-o", output / "heaptrack", *command.words])
    # On malloc_churn, the process that interprets its events would take all the machine's memory.
    cap = f"--as={HEAPTRACK_MEMORY_CAP}"
    return Command(["prlimit", cap, "heaptrack", "--raw", "-o", output / "heaptrack", *command.words])


def torch_profiler(_: Setting, command: Command, output: Path) -> Command:
    return Command([sys.executable, PROGRAMS / "under_profiler.py", output / "profile.json", *command.words[1:]])


def jemalloc(_: Setting, command: Command, output: Path) -> Command:
    options = f"prof:true,prof_final:true,prof_prefix:{output}/jemalloc,abort_conf:true"
    return Command(command.words, {"LD_PRELOAD": "libjemalloc.so.2", "MALLOC_CONF": options})


@dataclass(frozen=True)
class Tool:
    wrap: Callable[[Setting, Command, Path], Command]
    cannot_see: tuple[str, ...] = ()
    most_steps: int = max(STEPS.values())


TOOLS = {
    "leaktrace": Tool(leaktrace),
    "memray": Tool(memray, cannot_see=("malloc_churn",)),
    # It does not follow forked workers, and they can hang under it.
    "heaptrack": Tool(heaptrack, cannot_see=("dataset_workers",)),
    # It records operators only on the thread that started it, and keeps every event in memory.
    "torch.profiler": Tool(torch_profiler, cannot_see=("malloc_churn", "two_threads"), most_steps=500),
    "jemalloc": Tool(jemalloc),
}
