#!/usr/bin/env python3
"""Scores the analyzer on recorded traces of the programs with known answers.

A program is recorded into FOLDER the first time that it is asked for, and its trace is reused from then on. So a change
to the analyzer is scored in seconds. After a change to the recorder, pass --again.
"""

import functools
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import answers
import matrix
import mixes
import score
from traced import Failure, Trace, checked, parser, run

HERE = Path(__file__).resolve().parent
Check = Callable[[Path], list[str]]


def record_once(trace: Trace, command: list, *more, record=Trace.record, **named) -> subprocess.CompletedProcess:
    status = trace.directory.with_suffix(".status")
    if not status.exists():
        shutil.rmtree(trace.directory, ignore_errors=True)
        done = record(trace, command, *more, **named)
        status.write_text(json.dumps([done.returncode, done.stdout, done.stderr]))
    return subprocess.CompletedProcess(command, *json.loads(status.read_text()))


def scored(case: Path, options, version: str, scratch: Path) -> list[str]:
    faults, culprit = score.score(case, options, version, scratch)
    return faults + [f"culprit {culprit}"] * (culprit not in ("right", ""))


def crossed(options, mechanism: Path, shape: Path, scratch: Path) -> list[str]:
    leak, culprit, fixed = matrix.judge(options, mechanism, shape, scratch)
    return (
        [leak] * (leak != "right")
        + [f"culprit {culprit}"] * (culprit in ("wrong", "none"))
        + [f"fixed: {fixed}"] * (fixed != "passes")
    )


def checks(options) -> Iterator[tuple[str, Check]]:
    ask = [options.python, "-c", "import importlib.metadata as m; print(m.version('torch'))"]
    version = ".".join(re.findall(r"\d+", checked(run(ask, HERE), "torch").stdout)[:3])
    for folder in ("founding", "reported", "extra", "clean"):
        for case in sorted((HERE / folder).glob("*.py")):
            yield f"{folder}/{case.stem}", functools.partial(scored, case, options, version)
    for folder in ("lifetimes", "verdict", "causes", "bytes"):
        for case in sorted((HERE / folder).glob("*.py")):
            yield f"{folder}/{case.stem}", functools.partial(answers.faults_of, case, options)
    for shape in matrix.listed([matrix.HERE], "shapes", []):
        for mechanism in matrix.listed([matrix.HERE], "mechanisms", []):
            yield f"matrix/{shape.stem}-{mechanism.stem}", functools.partial(crossed, options, mechanism, shape)
    for name, torch, count in (("mixes", False, options.count), ("torch-mixes", True, options.count // 10)):
        chosen = SimpleNamespace(**vars(options), torch=torch, folders=None)
        for number in range(count):
            job, parts, steps = mixes.choose(chosen, number)
            yield (
                f"{name}/{options.seed}-{number}-{job.stem}",
                functools.partial(mixes.faults_of, chosen, job, parts, steps),
            )


def main() -> int:
    arguments = parser(__doc__)
    arguments.add_argument("folder", type=Path)
    arguments.add_argument("only", nargs="?", default="", help="a regular expression for the names to score")
    arguments.add_argument("--again", action="store_true", help="record them afresh")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--count", type=int, default=400, help="of generated programs")
    arguments.add_argument("--jobs", type=int, default=2)
    options = arguments.parse_args()
    Trace.record = record_once

    def attempt(named: tuple[str, Check]) -> bool:
        scratch = options.folder.resolve() / named[0]
        if options.again:
            shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True, exist_ok=True)
        try:
            faults = named[1](scratch)
        except (Failure, LookupError, ValueError) as error:
            faults = [f"{type(error).__name__}: {error}"]
        if faults:
            print(f"{named[0]:50} {'; '.join(faults)}", flush=True)
        return not faults

    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(attempt, [named for named in checks(options) if re.search(options.only, named[0])]))
    print(f"{sum(results)} of {len(results)} right")
    return int(not results or not all(results))


if __name__ == "__main__":
    sys.exit(main())
