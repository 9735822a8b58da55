"""What the tests of a suite leave behind: `leaktrace why` at the end, shared out among them by the time of birth."""

import bisect
import gc
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from leaktrace import _recorder, snapshot
from leaktrace._live import LiveTrace, TracingError, Window, trace_time
from leaktrace._words import printable, size

LABEL = "end of suite"

# The gate's own rule, with tests for repeats: 16 MiB, from three that each left more than a step may.
_LEAST_BYTES, _LEAST_TESTS, _LEAST_OF_A_TEST = 16 << 20, 3, 16 << 10
_MOST_HOLDERS, _MOST_NAMED = 200, 5
_RUNNER = {"pytest", "pluggy", "pytest_xdist", "execnet", "coverage"}  # they keep a record of each test


@dataclass
class Remains:
    """What one holder has of the tests' memory. Its fields are plain, so that an xdist worker can send them."""

    name: str
    where: str
    what: str
    device: str
    site: str
    by_test: dict[str, int] = field(default_factory=dict)

    def tests(self) -> list[str]:
        return [test for test, count in Counter(self.by_test).most_common() if count > _LEAST_OF_A_TEST]

    def total(self) -> int:
        return sum(self.by_test[test] for test in self.tests())

    def lines(self) -> Iterator[str]:
        tests = self.tests()
        holder = f"`{self.name}` in {self.where} ({self.what})" if self.name else self.where
        yield printable(f"{size(self.total())} on {self.device} is held by {holder}")
        if self.site:
            yield printable(f"  allocated at {self.site}")
        yield f"  left by at least {len(tests)} tests:"
        # Parameters are data, and may be secret.
        named = list(Counter(test.partition("[")[0] for test in tests).items())[:_MOST_NAMED]
        yield from (printable(f"    {name}" + (f" ({cases} cases)" if cases > 1 else "")) for name, cases in named)
        if more := len(tests) - sum(cases for _, cases in named):
            yield f"    and {more} more"


def _remains_of(holder: dict[str, Any]) -> Remains:
    hops: list[dict[str, Any]] = [*holder["path"], {}, {}]
    root, variable = hops[:2]
    is_variable = variable.get("edge") in ("global", "local")
    site = holder["sites"][0] if holder["sites"] else {}
    # What has no name, such as an entry in atexit's table, is known by the line that made it.
    made = None if is_variable else root.get("place")
    return Remains(
        name=variable["name"] or "" if is_variable else "",
        where=root.get("object", "")
        + (f" from {made['file']}:{made['line']}   {made.get('source') or ''}".rstrip() if made else "")
        + (", in a cycle that cannot be collected" if holder["reach"] == "uncollectable_cycle" else ""),
        what=variable.get("object", ""),
        device=holder["device"],
        site=f"{site['file']}:{site['line']}   {site.get('source') or ''}".rstrip() if site.get("file") else "",
    )


def _without_stack(fields: dict[str, Any]) -> dict[str, Any]:
    """Stacks are most of the answer, and would add to the peak of the process that is being measured."""
    fields.pop("stack", None)
    return fields


class Suite:
    """The tests that one process has run."""

    def __init__(self, trace: LiveTrace) -> None:
        self._trace = trace
        self._since = ""
        self._tests: list[str] = []
        self._ends: list[float] = []

    def begin_test(self) -> None:
        if not self._since and _recorder.mark is not None:
            self._since = trace_time()
            _recorder.mark()

    def end_test(self, name: str) -> None:
        if _recorder.mark is not None:
            _recorder.mark()
        self._tests.append(name)
        self._ends.append(float(trace_time()) * 1e6)

    def remains(self) -> list[Remains]:
        if not self._tests:
            return []
        gc.collect()
        snapshot(LABEL)
        options = ["--label", LABEL, "--limit", str(_MOST_HOLDERS), "--format", "json"]
        why = self._trace.ask("why", Window(self._since, trace_time()), *options)
        if why.returncode:
            raise TracingError(f"process {os.getpid()}: {why.stderr.strip()}")
        found = []
        for holder in json.loads(why.stdout, object_hook=_without_stack)["holders"]:
            package = holder["sites"] and (holder["sites"][0].get("package") or "").split(" ")[0].replace("-", "_")
            if holder["bounded"] or (package and package in _RUNNER):
                continue
            found.append(remains := _remains_of(holder))
            for microseconds, count in holder["births"]:
                index = bisect.bisect_left(self._ends, microseconds)
                if index < len(self._tests):
                    remains.by_test[self._tests[index]] = remains.by_test.get(self._tests[index], 0) + count
        return found


def growing(everything: Iterable[Remains], allowed: Iterable[str]) -> list[Remains]:
    """Joins what workers, or separate cycles, have of one holder, and keeps what grows across tests."""
    joined: dict[tuple[str, ...], Remains] = {}
    for remains in everything:
        first = joined.setdefault((remains.name or remains.site, remains.where, remains.device), remains)
        if first is not remains:
            first.by_test = dict(Counter(first.by_test) + Counter(remains.by_test))
    grown = [each for each in joined.values() if len(each.tests()) >= _LEAST_TESTS and each.total() >= _LEAST_BYTES]
    return sorted((each for each in grown if each.name not in set(allowed)), key=Remains.total, reverse=True)
