import json
import sys
from pathlib import Path

import pytest

from tests.support import run

PROGRAMS = Path(__file__).parent / "programs"
PYTHON = sys.executable


def holding(process, function="planted_leak"):
    """The (blocks, bytes) that a function held when the process ended."""
    entries = [entry for entry in process["live_at_end"] if entry["function"] == function]
    return sum(entry["blocks"] for entry in entries), sum(entry["bytes"] for entry in entries)


def names_on_path(finding):
    return [hop["name"] for hop in finding["path"]]


def quick_report(trace):
    """The JSON report, without the time that checking its schema takes."""
    done = trace.tool("report", "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def disk_usage(trace):
    return sum(max(status.st_size, status.st_blocks * 512) for status in map(Path.stat, trace.directory.iterdir()))


def unshare(*options):
    """The start of a command that runs in namespaces of its own. Skips the test where that is not allowed."""
    command = ["unshare", "--user", "--map-root-user", *options]
    if run([*command, "true"]).returncode:
        pytest.skip("this machine does not allow user namespaces")
    return command
