"""How long a snapshot or a census stops a program."""

from functools import partial

from bench.runner import Failure, run
from bench.setting import Setting, progress
from bench.table import Table, spread
from bench.tools import leaktrace

TENSOR_MIB = 4096
SERVING_SECONDS = 4
BESIDE = {"sparse": "a sparse mapping of 100 GiB", "mappings": "30,000 mappings", "threads": "500 threads"}


def _pauses(setting: Setting, mebibytes: int) -> list[str]:
    progress(f"snapshots with {mebibytes} MiB of tensors")
    with setting.directory() as trace:
        done = run(leaktrace(setting, setting.program("large_tensors", mebibytes, setting.pairs), trace), trace)
        snapshots = [each for process in setting.report(trace)["processes"] for each in process["snapshots"]]
    if not any(snapshot["reason"] == "label" for snapshot in snapshots):
        raise Failure("no snapshot was taken")
    before, after = done.printed("step_before"), done.printed("step_after")
    return [
        spread([1000 * seconds for seconds in done.printed("pause")], " ms", 0),
        spread([1000 * seconds for seconds in before], " ms", 0),
        spread([late / early for early, late in zip(before, after, strict=True)], "x"),
    ]


def pause(setting: Setting) -> None:
    note = "Each step writes to all the tensors."
    table = Table("Snapshot pause", note, "Tensors", "Pause", "Step before", "Step after")
    mebibytes = setting.scaled(TENSOR_MIB)
    table.measure([f"{mebibytes:,} MiB"], partial(_pauses, setting, mebibytes))


def _longest_requests(setting: Setting, kind: str) -> list[str]:
    progress(f"a server beside {BESIDE[kind]}")
    command = setting.program("server", kind, setting.scaled(SERVING_SECONDS))
    plain, traced = [], []
    for _ in range(setting.pairs):
        with setting.directory() as trace:
            plain += run(command, trace).printed("longest")
            traced += run(leaktrace(setting, command, trace), trace).printed("longest")
    return [spread([1000 * seconds for seconds in each], " ms", 0) for each in (plain, traced)]


def stalls(setting: Setting) -> None:
    table = Table("Longest request", "Most take well under 1 ms.", "Beside", "Untraced", "Traced")
    for kind, words in BESIDE.items():
        table.measure([words], partial(_longest_requests, setting, kind))
