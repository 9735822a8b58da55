"""The Pythons on this machine, as parameters of a test."""

import os
import shutil
import sys
from pathlib import Path

import pytest


def interpreters():
    """This one, those on PATH, and those of `make test-matrix`."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "leaktrace"
    found = {"running": sys.executable}
    found |= {name: shutil.which(name) for name in (f"python3.{minor}" for minor in range(10, 16))}
    found |= {name: shutil.which(name) for name in (f"python3.{minor}t" for minor in range(13, 16))}
    found |= {path.parents[1].name: path for path in sorted(cache.glob("matrix/*/bin/python"))}
    unique = {}
    for name, path in found.items():
        if path:
            unique.setdefault(Path(path).resolve(), pytest.param(path, id=name))
    return list(unique.values())
