"""What every measurement starts from: the options, the workloads and a scratch directory."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.runner import Command, Failure, run

PROGRAMS = Path(__file__).resolve().parent / "workloads"
STEPS = {
    "mlp_small": 6000,
    "transformer": 30,
    "convnet": 100,
    "leaking": 3000,
    "two_threads": 2000,
    "malloc_churn": 6_000_000,
}


@dataclass(frozen=True)
class Setting:
    build: Path
    scratch: Path
    workloads: Sequence[str]
    jobs: Sequence[str]
    tools: Sequence[str]
    pairs: int
    scale: float

    def scaled(self, size: float) -> int:
        return max(1, round(size * self.scale))

    def program(self, name: str, *arguments: int | str) -> Command:
        """A program of workloads/, compiled first if it is in C."""
        words = [str(argument) for argument in arguments]
        if (PROGRAMS / f"{name}.py").exists():
            return Command([sys.executable, PROGRAMS / f"{name}.py", *words])
        if not (self.scratch / name).exists():
            run(Command(["cc", "-O2", "-g", "-pthread", PROGRAMS / f"{name}.c", "-o", name]), self.scratch)
        return Command([self.scratch / name, *words])

    @contextlib.contextmanager
    def directory(self) -> Iterator[Path]:
        """For one run's output, which can be gigabytes."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            yield Path(name)

    def report(self, trace: Path) -> Any:
        """The JSON report. A recorder that lost events would look cheaper than it is, so that is a failure."""
        command = Command([self.build / "leaktrace", "report", trace, "--format", "json"])
        report = json.loads(run(command, self.scratch).output)
        if not all(process["complete"] for process in report["processes"]):
            raise Failure("the trace is incomplete")
        return report


def size_of(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
