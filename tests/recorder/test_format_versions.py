"""A trace that a user has kept must still open. tests/samples/README.md says how the sample was made."""

import shutil
import struct

import pytest

from tests.recorder.sources import names_on
from tests.support import ROOT

VERSION_OFFSET = 8


@pytest.fixture
def sample(trace, request):
    shutil.copytree(ROOT / f"tests/samples/trace-v{getattr(request, 'param', 1)}", trace.directory)
    return trace


@pytest.mark.parametrize("sample", [1, 2], indirect=True)
def test_a_released_trace_gives_its_finding(sample):
    report = sample.report()
    (process,) = report["processes"]
    assert (process["complete"], process["ended"], process["steps"]) == (True, "exit", 30)
    (leak,) = report["leaks"]
    assert (leak["held_by"], leak["reach"]) == ("python", "rooted")
    assert leak["bytes_per_step"] == pytest.approx(100_000, rel=0.05)
    assert "responses" in names_on(leak)
    assert (leak["sites"][0]["function"], leak["sites"][0]["line"]) == ("handle", 2)
    assert (leak["culprit"]["line"], leak["culprit"]["source"]) == (9, "responses.append(response)")
    assert sample.tool("gate").returncode == 1


def test_a_trace_of_version_1_has_only_a_sampled_peak(sample):
    (process,) = sample.report()["processes"]
    assert not process["peaks"][0]["exact"] and "resident" not in process
    assert "PEAK   at least" in sample.tool("peak").stdout
    assert sample.tool("gate", "--max-growth", "1G", "--max-peak", "1M").returncode == 1
    assert sample.tool("gate", "--max-growth", "1G", "--max-peak", "1G").returncode == 2


@pytest.mark.parametrize("verb", ["report", "gate", "why"])
def test_an_unknown_version_is_refused_in_one_line(sample, verb):
    (log,) = sample.directory.glob("*.ltlog")
    content = bytearray(log.read_bytes())
    struct.pack_into("<I", content, VERSION_OFFSET, 999)
    log.write_bytes(content)
    done = sample.tool(verb)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and "version 999" in line
