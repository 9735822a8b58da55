"""The plugin's options. Every pytest in the environment loads this, so it uses only what all of them have. The hooks
that do the work are loaded only into one that can run them."""

import re
from typing import Any

import pluggy
import pytest


def _release(module: Any) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", module.__version__)[:2])


# For Config.stash and Result.force_exception.
_IS_SUPPORTED = _release(pytest) >= (7, 0) and _release(pluggy) >= (1, 1)

pytest_plugins = ["leaktrace._pytest_hooks"] if _IS_SUPPORTED else []


def is_wanted(options: Any) -> bool:
    return bool(options.leaktrace or options.leaktrace_suite)


def pytest_addoption(parser: "pytest.Parser") -> None:
    group = parser.getgroup("leaktrace")
    group.addoption(
        "--leaktrace",
        action="store_true",
        help="trace memory, fail tests marked no_leaks whose loop grows, and name what grows across tests",
    )
    group.addoption("--leaktrace-suite", action="store_true", help="the same, and fail if anything grows across tests")
    parser.addini("leaktrace_allow", "variables that may grow across tests", type="args")


def pytest_configure(config: "pytest.Config") -> None:
    config.addinivalue_line(
        "markers",
        "no_leaks(limit=None, max_peak=None): with --leaktrace, fail if the test's loop grows (by more than limit a "
        "step), or if memory rises by more than max_peak during the test",
    )
    if is_wanted(config.option) and not _IS_SUPPORTED:
        raise pytest.UsageError(
            "--leaktrace needs pytest 7.0 and pluggy 1.1, or later. "
            f"This is pytest {pytest.__version__} with pluggy {pluggy.__version__}"
        )
