"""The plugin, in real runs of pytest."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest

from tests.support import Trace, checked, run
from tests.support.waiting import eventually

PLAIN = """
import unittest

import pytest

import leaktrace

KEPT = []


def leak(size):
    for _ in range(40):
        block = bytearray(size)
        KEPT.append(bytes(block))


def churn():
    for _ in range(40):
        block = bytearray(200_000)
    return block


def test_unmarked_leak():
    leak(200_000)


@pytest.mark.no_leaks
def test_leak():
    leak(200_000)


@pytest.mark.no_leaks
def test_healthy_after_a_leak(monkeypatch, tmp_path):
    monkeypatch.delenv("LEAKTRACE_OUTPUT", raising=False)
    monkeypatch.chdir(tmp_path)
    churn()


@pytest.mark.no_leaks
def test_same_healthy_loop_again():
    churn()


@pytest.mark.no_leaks("1MiB")
def test_within_limit():
    leak(200_000)


@pytest.mark.no_leaks(limit=1024)
def test_over_limit():
    leak(8_000)


@pytest.mark.no_leaks(max_peak="30MiB")
def test_over_max_peak():
    churn()
    assert bytearray(40 << 20)


@pytest.mark.no_leaks(max_peak="1MiB")
def test_low_peak_after_a_high_one():
    churn()


@pytest.mark.no_leaks
def test_marked_steps():
    for _ in range(40):
        KEPT.append(bytearray(200_000))
        leaktrace.step()


@pytest.mark.no_leaks
def test_no_loop():
    assert bytearray(1000)


@pytest.mark.no_leaks
def test_own_failure():
    leak(200_000)
    raise KeyError("the test's own")


@pytest.mark.no_leaks("a lot")
def test_bad_limit():
    churn()


@pytest.mark.no_leaks(size=1)
def test_bad_argument():
    churn()


@pytest.mark.no_leaks
class TestCase(unittest.TestCase):
    def test_unittest_leak(self):
        leak(200_000)

    def test_unittest_skip(self):
        self.skipTest("not here")
"""

# What each test's failure says; None if it does not fail.
EXPECTED = {
    "test_unmarked_leak": None,
    "test_leak": r"this test leaks.*global `KEPT`.*KEPT\.append\(bytes\(block\)\)",
    "test_healthy_after_a_leak": None,
    "test_same_healthy_loop_again": None,
    "test_within_limit": None,
    "test_over_max_peak": "its max_peak.*40 MiB above its start.*assert bytearray",
    "test_low_peak_after_a_high_one": None,
    "test_over_limit": "this test leaks",
    "test_marked_steps": r"this test leaks.*KEPT\.append\(bytearray\(200_000\)\)",
    "test_no_loop": "cannot tell",
    "test_own_failure": r"\A(?!.*leaktrace:).*the test's own",
    "test_bad_limit": "a lot",
    "test_bad_argument": "one optional limit",
    "test_unittest_leak": "this test leaks",
    "test_unittest_skip": None,
}

TORCH = """
import pytest
import torch


def train(keep):
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    history = []
    for _ in range(40):
        optimizer.zero_grad()
        model(torch.randn(32, 64)).sum().backward()
        optimizer.step()
        history.append(keep(model(torch.randn(32, 64)).sum()))


@pytest.mark.no_leaks
def test_keeps_numbers():
    train(lambda loss: loss.item())


@pytest.mark.no_leaks
def test_keeps_graphs():
    train(lambda loss: loss)
"""

ACROSS = """
import collections
import functools

import pytest

REGISTRY, RECENT, LAST = [], collections.deque(maxlen=4), None


@functools.lru_cache(maxsize=4)
def load(number):
    return bytearray(8 << 20)


@pytest.fixture(scope="session")
def store():
    return []


@pytest.mark.parametrize("number", range(6))
def test_registers(number):
    REGISTRY.append(bytearray(8 << 20))


@pytest.mark.parametrize("number", range(6))
def test_tidy(number, store):
    global LAST
    LAST = load(number)
    RECENT.append(bytearray(8 << 20))
    store.append(bytearray(8 << 20))
    print("x" * (4 << 20))
"""

CHILDREN = """
import multiprocessing

import pytest

KEPT = []


def work(keeps):
    for _ in range(40):
        block = bytearray(200_000)
        KEPT.append(bytes(block) if keeps else None)


@pytest.mark.no_leaks
@pytest.mark.parametrize("keeps", [True, False])
def test_with_a_worker(keeps):
    worker = multiprocessing.get_context("fork").Process(target=work, args=[keeps])
    worker.start()
    worker.join()
    work(False)
"""


@pytest.fixture
def run_pytest(package, tmp_path):
    """Returns the finished run, and the text of each test's failure."""

    def with_source(source, *options, env=None):
        (tmp_path / "test_sample.py").write_text(source)
        (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --strict-markers\n")
        plugins = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "PYTEST_PLUGINS": "xdist.plugin,leaktrace.pytest_plugin"}
        command = [sys.executable, "-m", "pytest", "--junitxml=results.xml", *options]
        done = run(command, cwd=tmp_path, env={**package, **plugins, **(env or {})})
        assert (tmp_path / "results.xml").exists(), done.stdout + done.stderr
        cases = ElementTree.parse(tmp_path / "results.xml").iter("testcase")
        return done, {case.get("name"): case.findtext("failure") for case in cases}

    return with_source


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["serial", "xdist"])
def test_each_marked_test_is_judged_on_its_own_loop(run_pytest, tmp_path, options):
    done, failures = run_pytest(PLAIN, "--leaktrace", *options)

    assert done.returncode == 1
    assert failures.keys() == EXPECTED.keys()
    for name, pattern in EXPECTED.items():
        if pattern is None:
            assert failures[name] is None, name
        else:
            assert re.search(pattern, failures[name] or "", re.DOTALL), f"{name}: {failures[name]}"
    assert "no_leaks tests: 4 leaking, 1 over max_peak, 4 steady, 2 undecided" in done.stdout
    (kept,) = (tmp_path / "tmp").glob("leaktrace-pytest-*")
    assert f"the trace is in {kept}" in done.stdout
    assert Trace(kept).report()["processes"]


def test_a_kept_graph_fails_with_the_finding(run_pytest):
    _, failures = run_pytest(TORCH, "--leaktrace")

    assert failures["test_keeps_numbers"] is None
    assert "history.append(" in failures["test_keeps_graphs"]
    assert "saved" in failures["test_keeps_graphs"]


def test_a_marked_test_is_judged_with_its_own_children(run_pytest):
    _, failures = run_pytest(CHILDREN, "--leaktrace")

    assert "global `KEPT`" in failures["test_with_a_worker[True]"]
    assert failures["test_with_a_worker[False]"] is None


@pytest.mark.parametrize(
    ("options", "status"),
    [(["--leaktrace"], 0), (["--leaktrace-suite", "-n", "2"], 1)],
    ids=["named", "failed_by_xdist"],
)
def test_what_grows_across_tests_is_named_with_those_tests(run_pytest, options, status):
    done, _ = run_pytest(ACROSS, *options)
    summary = done.stdout.partition("memory grows across tests")[2]

    assert (done.returncode, "12 passed" in summary) == (status, True)
    assert re.findall(r"(.*) on cpu is held by (.*) \(", summary) == [("48 MiB", "`REGISTRY` in test_sample.py")]
    assert "test_sample.py:22   REGISTRY.append(" in summary
    assert "left by at least 6 tests" in summary
    assert "::test_registers (6 cases)" in summary and "test_tidy" not in summary


def test_a_variable_may_be_allowed_to_grow(run_pytest):
    done, _ = run_pytest(ACROSS, "--leaktrace-suite", "-o", "leaktrace_allow=REGISTRY")

    assert (done.returncode, "grows across" in done.stdout) == (0, False)


def test_a_passing_run_is_quiet_and_leaves_no_trace(run_pytest, tmp_path):
    done, _ = run_pytest(PLAIN, "-k", "healthy_after", env={"PYTEST_ADDOPTS": "--leaktrace"})

    assert (done.returncode, done.stderr) == (0, "")
    assert "no_leaks tests: 1 steady" in done.stdout
    eventually(lambda: not list((tmp_path / "tmp").glob("leaktrace-*")))


def test_a_trace_directory_that_was_asked_for_is_kept(run_pytest, trace):
    done, _ = run_pytest(PLAIN, "--leaktrace", "-k", "healthy_after", env={"LEAKTRACE_OUTPUT": "trace"})

    assert done.returncode == 0
    assert "pytest" in json.dumps(trace.report()["processes"][0]["command"])


def test_without_the_option_marked_tests_run_and_are_said_to_be_unchecked(run_pytest):
    done, _ = run_pytest(PLAIN, "-k", "over_limit or no_loop")

    assert done.returncode == 0
    assert "2 not checked; add --leaktrace" in done.stdout


def test_a_program_that_calls_pytest_is_not_run_twice(package, tmp_path):
    program = "import pytest; print('once'); print(int(pytest.main(['-p', 'leaktrace.pytest_plugin', '--leaktrace'])))"
    done = checked(
        run([sys.executable, "-c", program], cwd=tmp_path, env={**package, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1})
    )

    assert done.stdout.split() == ["once", str(int(pytest.ExitCode.USAGE_ERROR))]
    assert "leaktrace run --" in done.stderr


def test_the_plugins_own_memory_and_loops_are_in_no_report(run_pytest, trace):
    run_pytest(PLAIN, "--leaktrace", "-k", "leak or limit", env={"LEAKTRACE_OUTPUT": "trace"})

    assert not re.findall(r'"file": "[^"]*leaktrace/_\w+.py', json.dumps(trace.report()))


def test_other_preloaded_libraries_are_joined_with_a_colon(run_pytest):
    source = "import os\ndef test_it(): assert os.environ['LD_PRELOAD'].split(':')[1:] == ['libm.so.6']"
    checked(run_pytest(source, "--leaktrace", env={"LD_PRELOAD": "libm.so.6"})[0])


@pytest.mark.parametrize(
    "ageing", ["pytest.__version__ = '6.2.5'; del pytest.StashKey, pytest.Parser", "pluggy.__version__ = '1.0.0'"]
)
def test_an_unsupported_pytest_is_left_alone_until_the_option_is_given(package, tmp_path, ageing):
    (tmp_path / "test_sample.py").write_text("import pytest\n@pytest.mark.no_leaks\ndef test_it(): pass")
    program = f"import pluggy, pytest; {ageing}; raise SystemExit(pytest.main())"
    command = [sys.executable, "-c", program, "-p", "leaktrace.pytest_plugin", "--strict-markers"]
    options = {"cwd": tmp_path, "env": {**package, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}}

    assert "1 passed" in checked(run(command, **options)).stdout
    refused = run([*command, "--leaktrace"], **options)
    assert refused.returncode == pytest.ExitCode.USAGE_ERROR
    assert re.fullmatch(r"ERROR: --leaktrace needs pytest 7.0 and pluggy 1.1.*", refused.stderr.strip())
