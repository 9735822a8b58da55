"""Jobs with large heaps, workers or many threads: the memory and CPU time of the whole process tree."""

import contextlib
import os
import statistics
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.memory import bytes_in
from bench.runner import Command, Failure, Run, run
from bench.setting import STEPS, Setting, progress, size_of
from bench.table import MIB, Table, megabytes, spread
from bench.tools import COMPARED, TOOLS


@dataclass(frozen=True)
class Job:
    program: str
    size: int
    arguments: tuple[int, ...] = ()
    leak: str | None = None  # a name on its path
    default_threads: bool = False


JOBS = {
    "dataset": Job("large_dataset", 1_000_000, (0, 0)),
    "dataset_leaking": Job("large_dataset", 1_000_000, (0, 1), leak="outputs"),
    "dataset_workers": Job("large_dataset", 200_000, (2, 0)),
    "small_tensors": Job("small_tensors", 1_000_000),
    "running_total": Job("running_total", 200_000, leak="total"),
    "default_threads": Job("transformer", STEPS["transformer"], default_threads=True),
}


def _descendants(pid: int) -> list[int]:
    with contextlib.suppress(OSError):
        files = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for file in files for child in file.read_text().split()]
        return [each for child in children for each in (child, *_descendants(child))]
    return []


def _run_with_peak(setting: Setting, command: Command) -> tuple[Run, int]:
    """Orphans are our children too, so the tree is all that descends from this process."""
    sizes = [0]

    def sample(_: int) -> None:
        sizes.append(sum(bytes_in(Path(f"/proc/{pid}/smaps_rollup"), "Pss") for pid in _descendants(os.getpid())))

    return run(command, setting.scratch, sample), max(sizes)


def _check(setting: Setting, job: Job, trace: Path, plain: Run, traced: Run) -> None:
    """A run that skipped its snapshots would look cheaper than it is."""
    if plain.printed("checksum") != traced.printed("checksum"):
        raise Failure("tracing changed the result")
    names = [hop["name"] for leak in setting.report(trace)["leaks"] for hop in leak["path"]]
    if job.leak and job.leak not in names:
        raise Failure(f"the report does not name `{job.leak}`")


def _pair(setting: Setting, job: Job, tool: str, number: int) -> tuple[float, ...]:
    command = setting.program(job.program, setting.scaled(job.size), *job.arguments)
    with setting.directory() as output:
        commands = [command, TOOLS[tool].wrap(setting, command, output)]
        commands = [replace(each, default_threads=job.default_threads) for each in commands]
        order = -1 if number % 2 else 1
        (plain, plain_peak), (traced, peak) = [_run_with_peak(setting, each) for each in commands[::order]][::order]
        if not size_of(output):
            raise Failure("it recorded nothing")
        if tool == "leaktrace":
            _check(setting, job, output, plain, traced)
        return (
            plain_peak / MIB,
            peak / MIB,
            peak / plain_peak,
            traced.cpu_seconds / plain.cpu_seconds,
            traced.wall_seconds / plain.wall_seconds,
            size_of(output),
        )


def _figures(setting: Setting, name: str, tool: str) -> list[str]:
    pairs = []
    for number in range(setting.pairs):
        progress(f"{name} under {tool}: pair {number + 1} of {setting.pairs}")
        pairs.append(_pair(setting, JOBS[name], tool, number))
    plain, traced, *ratios, sizes = zip(*pairs, strict=True)
    peaks = [f"{statistics.median(each):,.0f} MiB" for each in (plain, traced)]
    return [*peaks, *(spread(each, "x") for each in ratios), megabytes(statistics.median(sizes))]


def whole_job(setting: Setting) -> None:
    note = (
        "Memory is the highest sampled Pss of all the run's processes together, so shared pages count once. Times are "
        "from start to exit."
    )
    columns = ("Untraced peak", "Traced peak", "Memory", "CPU time", "Wall time", "Output")
    table = Table("Whole jobs", note, "Job", "Tool", *columns)
    for name in setting.jobs:
        for tool in (tool for tool in setting.tools if tool in COMPARED and name not in TOOLS[tool].cannot_see):
            table.measure([f"`{name}`", tool], partial(_figures, setting, name, tool))
