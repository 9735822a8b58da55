"""Tensors that are mapped from a file."""

import json
import sys
from pathlib import Path

import pytest

from tests.support import BUILD, ROOT, checked

PROGRAM = Path(__file__).parent / "programs" / "mapped.py"
MIB = 1 << 20


def record(trace, *arguments):
    return checked(
        trace.record(
            [sys.executable, PROGRAM, *arguments], env={"PYTHONPATH": ROOT / "python", "LEAKTRACE_BUILD": BUILD}
        )
    )


def test_mapped_weights_count_as_far_as_they_were_read(trace):
    said = record(trace).stdout
    assert "teacher" in said
    assert "16 MiB is mapped from a file" in said

    peak = trace.report()["processes"][0]["peaks"][0]
    roles = {role["role"]: role["bytes"] for role in peak["roles"]}
    assert roles["parameters"] == pytest.approx(32 * MIB, rel=0.02)
    assert peak["tensor_bytes"] < 100 * MIB  # not the table's GiB
    assert peak["mapped"]["written_bytes"] == pytest.approx(16 * MIB, rel=0.02)
    assert "16 MiB was written" in " ".join(trace.tool("peak").stdout.split())

    holders = json.loads(trace.tool("why", "--label", "trained", "--format", "json").stdout)["holders"]
    mapped = {hop["name"]: holder["mapped"] for holder in holders if "mapped" in holder for hop in holder["path"]}
    assert (mapped["teacher"]["clean_bytes"] // MIB, mapped["teacher"]["written_bytes"]) == (16, 0)
    assert mapped["student"]["written_bytes"] // MIB == 16
    assert mapped["rows"]["bytes"] == 1024 * MIB > 20 * mapped["rows"]["clean_bytes"]


@pytest.mark.slow
@pytest.mark.parametrize(("use", "status"), [("read", 0), ("written", 1)])
def test_only_written_pages_leak(trace, use, status):
    record(trace, use)
    gate = trace.tool("gate")
    assert gate.returncode == status, gate.stdout
    assert ("shards" in gate.stdout) == bool(status)
    assert trace.tool("gate", "--max-growth", "1MiB").returncode == status


def test_an_unread_mapping_hides_no_later_peak(trace, tmp_path):
    with (tmp_path / "table").open("wb") as file:
        file.truncate(1 << 30)
    program = "import torch; torch.from_file('table', size=1 << 28)[0].item(); torch.ones(16 << 20)"
    checked(trace.record([sys.executable, "-c", program]))
    peak = trace.report()["processes"][0]["peaks"][0]
    assert (peak["exact"], peak["tensor_bytes"] // MIB, "mapped" in peak) == (True, 64, False)
