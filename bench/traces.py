"""How large a trace gets, and what reading one costs."""

import statistics
from functools import partial

from bench.runner import Command, Failure, run
from bench.setting import Setting, progress, size_of
from bench.table import Table, mebibytes, megabytes, spread
from bench.tools import leaktrace

HEALTHY_STEPS = (3000, 30_000)
SMALL_CASE_STEPS = 40
RANKS = (200, 2000)
CHAIN_NODES = (100_000, 1_000_000)


def _against_first(figures: list[float], figure: float) -> str:
    figures.append(figure)
    return f"{figure / figures[0]:.2f}x"


def _trace_size(setting: Setting, steps: int, sizes: list[float]) -> list[str]:
    progress(f"trace of {steps} steps")
    with setting.directory() as trace:
        run(leaktrace(setting, setting.program("mlp_small", steps), trace), setting.scratch)
        setting.report(trace)
        snapshots = sum(path.stat().st_size for path in trace.glob("*.ltsnap"))
        return [megabytes(size_of(trace)), megabytes(snapshots), _against_first(sizes, size_of(trace))]


def size(setting: Setting) -> None:
    note = "`mlp_small`."
    table = Table("Trace size", note, "Steps", "Trace", "Of that, snapshots", "Against the shorter")
    sizes: list[float] = []
    for steps in map(setting.scaled, HEALTHY_STEPS):
        table.measure([f"{steps:,}"], partial(_trace_size, setting, steps, sizes))


def _report_cost(setting: Setting, program: Command, held_by: str, times: list[float] | None) -> list[str]:
    progress(f"report on {' '.join(map(str, program.words[1:]))}")
    with setting.directory() as trace:
        run(leaktrace(setting, program, trace), setting.scratch)
        # Without a snapshot to read, the report would be quick and worthless.
        found = setting.report(trace)
        if held_by not in [leak["held_by"] for leak in found["leaks"]]:
            raise Failure(f"the report has no leak held by {held_by}")
        if held_by == "graph" and not any(each["label"] for each in found["processes"][0]["snapshots"]):
            raise Failure("the snapshot of the whole chain was not finished")
        runs = [run(Command([setting.build / "leaktrace", "report", trace]), trace) for _ in range(setting.pairs)]
        seconds = [each.wall_seconds for each in runs]
        return [
            megabytes(size_of(trace)),
            spread(seconds, " s"),
            mebibytes(max(each.peak_bytes for each in runs)),
            "" if times is None else _against_first(times, statistics.median(seconds)),
        ]


def report(setting: Setting) -> None:
    note = "Linux starts a child's peak memory at its parent's, so none shows as less than the benchmark's own 20 MiB."
    table = Table("Report", note, "Case", "Trace", "Time", "Peak memory", "Against the shorter chain")
    small = setting.program("leaking", SMALL_CASE_STEPS)
    table.measure([f"`leaking`, {SMALL_CASE_STEPS} steps"], partial(_report_cost, setting, small, "saved_tensor", None))
    times: list[float] = []
    for nodes in map(setting.scaled, CHAIN_NODES):
        chain = setting.program("chain", nodes)
        table.measure([f"chain of {nodes:,} nodes"], partial(_report_cost, setting, chain, "graph", times))


def _gate_cost(setting: Setting, count: int, earlier: list[tuple[int, int]]) -> list[str]:
    progress(f"the gate on {count} ranks")
    with setting.directory() as trace:
        run(leaktrace(setting, setting.program("many_ranks", count), trace), setting.scratch)
        done = run(Command([setting.build / "leaktrace", "gate", trace]), trace)
    each = [f"{(done.peak_bytes - peak) / (count - fewer) / 1024:.0f} KiB" for fewer, peak in earlier if fewer < count]
    earlier.append((count, done.peak_bytes))
    return [f"{done.wall_seconds:.1f} s", mebibytes(done.peak_bytes), *each]


def ranks(setting: Setting) -> None:
    table = Table("Many ranks", "`leaktrace gate`.", "Ranks", "Time", "Peak memory", "For each further rank")
    earlier: list[tuple[int, int]] = []
    for count in map(setting.scaled, RANKS):
        table.measure([f"{count:,}"], partial(_gate_cost, setting, count, earlier))
