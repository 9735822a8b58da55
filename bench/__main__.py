"""Measures what leaktrace costs. Markdown goes to standard output, and progress to standard error."""

import argparse
import importlib.metadata
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

from bench import memory, pause, shared_core, timing, traces, whole_job
from bench.runner import adopt_orphans
from bench.setting import STEPS, Setting
from bench.table import Table
from bench.tools import TOOLS

ROWS = {
    "overhead": timing.overhead,
    "whole-job": whole_job.whole_job,
    "shared-core": shared_core.shared_core,
    "long-loops": shared_core.long_loops,
    "threads": timing.threads,
    "startup": timing.startup,
    "memory": memory.memory,
    "pause": pause.pause,
    "stalls": pause.stalls,
    "size": traces.size,
    "report": traces.report,
    "ranks": traces.ranks,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    for option, choices, meaning in (
        ("--rows", list(ROWS), "the measurements"),
        ("--workloads", list(STEPS), "for overhead, shared-core, long-loops and memory"),
        ("--jobs", list(whole_job.JOBS), "for whole-job"),
        ("--tools", list(TOOLS), "for overhead, shared-core, long-loops and whole-job"),
    ):
        text = f"{meaning}: {', '.join(choices)} (default: all)"
        parser.add_argument(option, nargs="+", choices=choices, default=choices, metavar="NAME", help=text)
    parser.add_argument("--pairs", type=int, default=5, help="pairs of runs, or repeats, for each time (default: 5)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size; 0.05 makes a quick check")
    parser.add_argument("--build", type=Path, default=Path("build"), help="where leaktrace was built")
    options = parser.parse_args()
    if options.pairs < 1 or options.scale <= 0:
        parser.error("--pairs and --scale must be positive")
    if not (options.build / "libleaktrace.so").exists():
        parser.error(f"{options.build} has no libleaktrace.so; run make")
    return options


def describe(setting: Setting) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    return (
        f"{processor[1] if processor else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{gibibytes:.0f} GiB, load {os.getloadavg()[0]:.1f} at the start. Python {platform.python_version()}, "
        f"PyTorch {importlib.metadata.version('torch')}. Times are medians of {setting.pairs}, with their range."
        + ("" if setting.scale == 1 else f" Sizes are scaled by {setting.scale}.")
    )


def main() -> int:
    options = parse_options()
    adopt_orphans()
    with tempfile.TemporaryDirectory(prefix="leaktrace-bench-") as scratch:
        setting = Setting(
            options.build.resolve(),
            Path(scratch),
            options.workloads,
            options.jobs,
            options.tools,
            options.pairs,
            options.scale,
        )
        print(describe(setting))
        for row in options.rows:
            ROWS[row](setting)
    return int(Table.failures > 0)


if __name__ == "__main__":
    sys.exit(main())
