"""`pytest --leaktrace`: a test marked `no_leaks` fails if its own loop grows, and the summary names what grows across
tests."""

import dataclasses
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from leaktrace import is_traced
from leaktrace._live import LiveTrace, TracingError, Window, restart_traced
from leaktrace._suite import LABEL, Remains, Suite, growing
from leaktrace.pytest_plugin import is_wanted

_GATE_PASSED, _GATE_FAILED = 0, 1
_TRACE = pytest.StashKey[LiveTrace]()
_VERDICT = pytest.StashKey[str]()
_KEEP_TRACE = pytest.StashKey[bool]()
_SUITE = pytest.StashKey[Suite]()
_REMAINS = pytest.StashKey[list[Remains]]()
_DOUBTS = pytest.StashKey[list[str]]()

_CANNOT_TELL = "leaktrace cannot tell whether this test's own loop leaks, and no_leaks does not pass without evidence."
_HEADINGS = {
    "leaking": "leaktrace: this test leaks.",
    "over max_peak": "leaktrace: this test takes more memory than its max_peak.",
    "undecided": _CANNOT_TELL,
}
_ONLY_THE_PEAK = "\nleaktrace gate: FAILED. The peak is "

# Hooks are wrapped in the old style, which every supported pytest and pluggy has.
_Wrapper = Generator[None, Any, None]


def _started_as_a_command(config: pytest.Config) -> bool:
    """Restarting a program that calls pytest.main() would run its earlier part twice."""
    program = Path(sys.argv[0])
    is_pytest = program.name in ("pytest", "py.test") or program.parts[-2:] == ("pytest", "__main__.py")
    return is_pytest and tuple(sys.argv[1:]) == config.invocation_params.args


# Before pytest's own wrapper redirects the output, and before any conftest.py is imported.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> _Wrapper:
    if is_wanted(early_config.known_args_namespace) and not is_traced() and _started_as_a_command(early_config):
        try:
            restart_traced(sys.orig_argv[1:], "pytest")
        except TracingError as error:
            raise pytest.UsageError(f"--leaktrace: {error}") from None
    yield


def pytest_configure(config: pytest.Config) -> None:
    if is_wanted(config.option):
        try:
            config.stash[_TRACE] = LiveTrace()
        except TracingError as error:
            advice = "Run pytest as a command, or start this program with `leaktrace run --`"
            raise pytest.UsageError(f"--leaktrace: {error}. {advice}") from None
        config.stash[_SUITE] = Suite(config.stash[_TRACE])
        config.stash[_REMAINS], config.stash[_DOUBTS] = [], []


def _gate_options(marker: pytest.Mark) -> list[str]:
    options = dict(marker.kwargs)
    peak = options.pop("max_peak", None)
    limits = [*marker.args, *options.values()]
    if len(limits) > 1 or set(options) - {"limit"}:
        usage = 'no_leaks("64KiB"), no_leaks(limit=65536) or no_leaks(max_peak="1GiB")'
        pytest.fail(f"no_leaks takes one optional limit and a max_peak, as in {usage}", False)
    growth = [f"--max-growth={limit}" for limit in limits if limit is not None]
    return growth if peak is None else [*growth, f"--max-peak-rise={peak}"]


def _judge(item: pytest.Item, marker: pytest.Mark, window: Window) -> None:
    gate = item.config.stash[_TRACE].ask("gate", window, "--children", *_gate_options(marker))
    verdict = {_GATE_PASSED: "steady", _GATE_FAILED: "leaking"}.get(gate.returncode, "undecided")
    item.stash[_VERDICT] = verdict = "over max_peak" if _ONLY_THE_PEAK in gate.stdout else verdict
    if verdict in _HEADINGS:
        pytest.fail(f"{_HEADINGS[verdict]}\n\n{gate.stdout}{gate.stderr}".rstrip(), pytrace=False)


# Innermost, so that the window holds as little of other plugins' work as it can.
@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> _Wrapper:
    marker = item.get_closest_marker("no_leaks")
    if marker is None or _TRACE not in item.config.stash:
        if marker:
            item.stash[_VERDICT] = "not checked"
        yield
        return

    window = Window()
    window.open()
    outcome = yield
    window.close()
    # The test's own failure or skip comes first. A unittest case keeps those on the item instead of raising.
    if outcome.excinfo is None and not getattr(item, "_excinfo", None):
        try:
            _judge(item, marker, window)
        except pytest.fail.Exception as failure:
            outcome.force_exception(failure)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> _Wrapper:
    outcome = yield
    if call.when == "call" and _VERDICT in item.stash:
        # A report's attributes travel from an xdist worker to the process that prints the summary.
        outcome.get_result().leaktrace_verdict = item.stash[_VERDICT]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> _Wrapper:
    suite = item.config.stash.get(_SUITE, None)
    if suite:
        suite.begin_test()
    yield
    if suite:
        suite.end_test(item.nodeid)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """An xdist worker has ended."""
    stash = node.config.stash
    if _SUITE in stash:
        lost = {"remains": [], "doubts": [f"worker {node.gateway.id} did not finish"]}
        sent = getattr(node, "workeroutput", {}).get("leaktrace", lost)
        stash[_REMAINS] += [Remains(**fields) for fields in sent["remains"]]
        stash[_DOUBTS] += sent["doubts"]


# Last, when every fixture has been torn down.
@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    config = session.config
    if _SUITE not in config.stash:
        return
    remains, doubts = config.stash[_REMAINS], config.stash[_DOUBTS]
    try:
        remains += config.stash[_SUITE].remains()
    except TracingError as error:
        doubts.append(str(error))
    if hasattr(config, "workeroutput"):
        config.workeroutput["leaktrace"] = {"remains": list(map(dataclasses.asdict, remains)), "doubts": doubts}
        return
    remains[:] = growing(remains, config.getini("leaktrace_allow"))
    if config.option.leaktrace_suite and (remains or doubts) and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def _summarise_suite(terminalreporter: Any, config: pytest.Config) -> None:
    remains, doubts, fails = config.stash[_REMAINS], config.stash[_DOUBTS], config.option.leaktrace_suite
    if remains:
        terminalreporter.section("leaktrace: memory grows across tests", red=fails, yellow=not fails)
        for holder in remains:
            terminalreporter.line("\n".join([*holder.lines(), ""]))
        terminalreporter.line(f"For the paths: leaktrace why {config.stash[_TRACE].directory} --label '{LABEL}' --all")
    for doubt in doubts:
        terminalreporter.line(f"leaktrace: cannot tell what grows across tests: {doubt}", yellow=True)
    if not remains and not doubts:
        terminalreporter.line("leaktrace: no holder gained 16 MiB across tests")
    elif fails:
        terminalreporter.line("leaktrace: so --leaktrace-suite fails this run", red=True)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    reports = [report for group in terminalreporter.stats.values() for report in group]
    verdicts = [report.leaktrace_verdict for report in reports if hasattr(report, "leaktrace_verdict")]
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in sorted(set(verdicts)))
    trace = config.stash.get(_TRACE, None)
    if trace is None:
        if verdicts:
            terminalreporter.line(f"leaktrace: no_leaks tests: {counts}; add --leaktrace to check them", yellow=True)
        return

    _summarise_suite(terminalreporter, config)
    terminalreporter.line(f"leaktrace: no_leaks tests: {counts or 'none was judged'}")
    if any(verdict in _HEADINGS for verdict in verdicts) or config.stash[_REMAINS]:
        config.stash[_KEEP_TRACE] = True
        terminalreporter.line(f"leaktrace: the trace is in {trace.directory}")


def pytest_unconfigure(config: pytest.Config) -> None:
    if _TRACE in config.stash and _KEEP_TRACE not in config.stash:
        config.stash[_TRACE].remove_if_temporary()
