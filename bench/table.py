"""Markdown tables, and the figures in them."""

import statistics
from collections.abc import Callable, Sequence

from bench.runner import Failure

MIB = 1 << 20


def spread(values: Sequence[float], unit: str, digits: int = 2) -> str:
    """The median, then the least and the most."""
    middle = f"{statistics.median(values):.{digits}f}{unit}"
    return middle if len(values) == 1 else f"{middle} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.1f} MB"


def mebibytes(size: float, sign: str = "") -> str:
    return f"{size / MIB:{sign},.1f} MiB"


class Table:
    """Prints each row as it is measured, so that an interrupted run keeps its figures."""

    failures = 0

    def __init__(self, title: str, note: str, *columns: str) -> None:
        self.width = len(columns)
        print(f"\n## {title}\n\n{note}\n")
        self.add(*columns)
        print("|---" * self.width + "|", flush=True)

    def add(self, *cells: str) -> None:
        print("|", " | ".join([*cells, *[""] * (self.width - len(cells))]), "|", flush=True)

    def measure(self, labels: Sequence[str], figures: Callable[[], Sequence[str]]) -> None:
        """A run that fails costs its own row only."""
        try:
            self.add(*labels, *figures())
        except Failure as failure:
            Table.failures += 1
            self.add(*labels, f"failed: {failure}")
