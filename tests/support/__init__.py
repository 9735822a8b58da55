"""Helpers for the end-to-end tests: `from tests.support import Trace, compile_c, leaktrace, run`."""

from tests.support.commands import BUILD, LIBRARY, ROOT, TOOL, checked, compile_c, leaktrace, run, started
from tests.support.traces import Trace, validate

__all__ = [
    "BUILD",
    "LIBRARY",
    "ROOT",
    "TOOL",
    "Trace",
    "checked",
    "compile_c",
    "leaktrace",
    "run",
    "started",
    "validate",
]
