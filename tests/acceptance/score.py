#!/usr/bin/env python3
"""Scores the diagnosis of each case (a program, or a folder of them) against the truth beside it."""

import json
import re
import sys
import tempfile
from pathlib import Path

from traced import Failure, Trace, checked, parser, run

MARK = re.compile(r"\s+(?:#|//) ((?:site|culprit)(?: culprit)?)$")
SAVED_OR_HOOK = {"saved_tensor", "hook", "ctx_attribute"}
TOLERANCE = 0.35


def unmark(case: Path, copy: Path) -> dict[str, set[int]]:
    """Writes the case without its answers, and returns the lines that carried each mark."""
    marks: dict[str, set[int]] = {"site": set(), "culprit": set()}
    lines = case.read_text().splitlines()
    for number, line in enumerate(lines, 1):
        if found := MARK.search(line):
            for mark in found[1].split():
                marks[mark].add(number)
    copy.write_text("".join(MARK.sub("", line) + "\n" for line in lines))
    return marks


def command_for(program: Path, python: str) -> list:
    if program.suffix == ".py":
        return [python, program]
    ask = "import sys, torch; print(torch.__path__[0], sys.prefix, int(torch._C._GLIBCXX_USE_CXX11_ABI), sep='\\n')"
    *roots, abi = checked(run([python, "-c", ask], program.parent), "torch").stdout.splitlines()
    root = next(r for r in roots if Path(r, "include/torch/script.h").exists())
    binary = program.with_suffix("")
    checked(
        run(
            [
                "c++",
                "-std=c++20",
                "-g",
                f"-D_GLIBCXX_USE_CXX11_ABI={abi}",
                program,
                "-o",
                binary,
                f"-I{root}/include",
                f"-I{root}/include/torch/csrc/api/include",
                f"-L{root}/lib",
                f"-Wl,-rpath,{root}/lib",
                "-ltorch",
                "-ltorch_cpu",
                "-lc10",
            ],
            program.parent,
            timeout=600,
        ),
        "c++",
    )
    return [binary]


def is_marked(place: dict, program: Path, lines: set[int]) -> bool:
    return Path(place.get("file") or "").name == program.name and place.get("line") in lines


def finding_faults(finding: dict, truth: dict, program: Path, marks: dict) -> list[str]:
    faults = [f"{key} {finding[key]}, not {truth[key]}" for key in ("held_by", "reach") if finding[key] != truth[key]]
    if finding["only_saved_or_hook"] != (truth["held_by"] in SAVED_OR_HOOK):
        faults.append(f"only_saved_or_hook {finding['only_saved_or_hook']}")
    words = [f"{hop['name']} {hop['object']}" for hop in finding["path"]]
    if truth["held_by"] == "native":
        words += [str(site["function"]) for site in finding["sites"]]
    elif not 1 < len(finding["path"]) <= 40:
        faults.append(f"a path of {len(finding['path'])} hops")
    if truth["held_by"] != "native" or truth["reach"] == "unreachable":
        if not set(re.findall(r"\w+", " ".join(words))) & set(truth["names"]):
            faults.append(f"names none of {truth['names']}")
    if not (finding["sites"] and is_marked(finding["sites"][0], program, marks["site"])):
        faults.append(f"first site {finding['sites'][:1]}")
    if not re.search(truth["advice"], finding["advice"]):
        faults.append(f"advice {finding['advice']!r}")
    return faults


def size_faults(what: str, found: float, expected: float) -> list[str]:
    return [] if abs(found / expected - 1) <= TOLERANCE else [f"{what} {found:.0f}, not {expected}"]


def diagnose(trace: Trace, command: list, gate: int) -> dict:
    checked(trace.record(command), "the program")
    report, status = trace.report(), trace.tool("gate").returncode
    if status != gate or bool(report["leaks"]) != bool(gate):
        raise Failure(f"{trace.directory.name}: gate exited {status}, with {len(report['leaks'])} leaks")
    return report


def score(case: Path, options, version: str, scratch: Path) -> tuple[list[str], str]:
    """Returns what is wrong, and whether the culprit is 'right', 'wrong' or 'none' ('' if nothing leaks)."""
    truth = json.loads(case.with_suffix(".json").read_text())
    program = scratch / f"program{case.suffix}"
    marks = unmark(case, program)
    command = command_for(program, options.python)
    rates = truth.get("bytes_per_step", {})
    rate = rates.get(version) if rates.get(version) is not None else rates.get("2.14.1")

    if version in truth.get("garbage_on", []):
        trace = Trace(options.build, scratch / "clean")
        checked(trace.record(command), "the program")
        return [
            f"a leak that is {leak['reach']}" for leak in trace.report()["leaks"] if leak["reach"] != "awaiting_gc"
        ], ""
    if not rate:
        pinned = diagnose(Trace(options.build, scratch / "clean"), command, gate=0)["pinned"]
        if not truth.get("pinned"):
            return [], ""
        if not pinned:
            return ["nothing pinned"], ""
        faults = finding_faults(pinned[0], truth, program, marks)
        return faults + size_faults("bytes", pinned[0]["bytes"], truth["bytes"]), ""

    leaks = diagnose(Trace(options.build, scratch / "leaking"), command, gate=1)["leaks"]
    own = [leak for leak in leaks if leak["process"] == leaks[0]["process"]]
    faults = finding_faults(own[0], truth, program, marks)
    faults += size_faults("bytes_per_step", sum(leak["bytes_per_step"] for leak in own), rate)
    if len(own) > 3:
        faults.append(f"{len(own)} findings for one cause")
    diagnose(Trace(options.build, scratch / "fixed"), [*command, "--fixed"], gate=0)
    if own[0]["culprit"] is None:
        return faults, "none"
    return faults, "right" if is_marked(own[0]["culprit"], program, marks["culprit"]) else "wrong"


def main() -> int:
    arguments = parser(__doc__)
    arguments.add_argument("cases", nargs="+", type=Path)
    arguments.add_argument("--culprits", action="store_true", help="also require 2 in 3 right, at most 1 in 10 wrong")
    options = arguments.parse_args()
    cases = [c for p in options.cases for c in (sorted([*p.glob("*.py"), *p.glob("*.cpp")]) if p.is_dir() else [p])]
    ask = [options.python, "-c", "import torch; print(torch.__version__)"]
    version = ".".join(re.findall(r"\d+", checked(run(ask, Path.cwd()), "torch").stdout)[:3])

    failed, culprits = 0, []
    for case in cases:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                faults, culprit = score(case, options, version, Path(scratch))
            except (Failure, KeyError, ValueError) as error:
                faults, culprit = [f"{type(error).__name__}: {error}"], ""
        failed += bool(faults)
        culprits += [culprit] if culprit else []
        print(f"{case.stem:34} {'; '.join(faults) or 'ok'}{f' (culprit {culprit})' if culprit else ''}", flush=True)

    right, wrong = culprits.count("right"), culprits.count("wrong")
    print(
        f"torch {version}: {len(cases) - failed} of {len(cases)} right; "
        f"culprit {right} right and {wrong} wrong of {len(culprits)}"
    )
    culprits_short = options.culprits and (3 * right < 2 * len(culprits) or 10 * wrong > len(culprits))
    return int(bool(failed or culprits_short or not cases))


if __name__ == "__main__":
    sys.exit(main())
