"""Host memory that is pinned for the GPU: what of it is live, and that it is in no snapshot's copy."""

import sys
from subprocess import PIPE

import pytest

from tests.cuda.machine import (
    BACKENDS,
    MIB,
    REAL,
    SOURCES,
    devices,
    environment,
    lines_marked,
    main_process,
    needs_cuda_torch,
    needs_torch,
    record,
    standins_only,
)
from tests.robustness.helpers import PROGRAMS, unshare
from tests.support import LIBRARY, checked, leaktrace, run, started
from tests.support.commands import TIMEOUT


@pytest.mark.parametrize("backend", BACKENDS)
def test_registered_and_allocated_memory_is_left_out(trace, backend):
    done = trace.record([sys.executable, PROGRAMS / "left_out.py", "cuda"], env=environment(backend))
    assert checked(done).stdout == "ok\n"
    assert "looked at" in [snapshot["label"] for snapshot in main_process(trace.report())["snapshots"]]


@standins_only
def test_memory_that_was_registered_before_an_attach_is_left_out(trace):
    with started([sys.executable, SOURCES / "host_pool.py"], env=environment(), stdin=PIPE) as server:
        assert server.stdout.readline() == "ready\n"
        done = leaktrace("attach", server.pid, "-o", trace.directory, "--seconds", 0)
        if "no permission" in done.stderr or "forbids ptrace" in done.stderr:
            pytest.skip(done.stderr.strip())
        largest_copy, errors = server.communicate(timeout=TIMEOUT)
    assert (done.returncode, server.returncode, errors) == (0, 0, "")
    assert trace.report()["processes"][0]["snapshots"]
    assert 0 < int(largest_copy) < 100


@standins_only
@pytest.mark.parametrize(("pinned", "taken"), [(0, True), (256 * MIB, False)])
def test_without_a_back_end_no_snapshot_is_taken_that_might_not_fit(trace, tmp_path, pinned, taken):
    (tmp_path / "vmstat").write_text(f"nr_foll_pin_acquired {1000 + pinned // 4096}\nnr_foll_pin_released 1000\n")
    (tmp_path / "memory.max").write_text(f"{200 * MIB}\n")
    mount = f"mount --bind {tmp_path} /sys/fs/cgroup && mount --bind {tmp_path}/vmstat /proc/vmstat"
    inside = [*unshare("--mount"), "sh", "-c"]
    if run([*inside, mount]).returncode:
        pytest.skip("nothing can be mounted here")
    job = f"from ctypes import *; CDLL('libcuda.so.1'); pool = b'Z' * {256 * MIB}; CDLL(None).leaktrace_snapshot(b'x')"
    command = [*inside, f'{mount} && LD_PRELOAD={LIBRARY} "$@"', "sh", sys.executable, "-c", job]
    checked(trace.record(command, env={**environment("off"), "LD_PRELOAD": None}))
    (process,) = trace.report()["processes"]
    assert ("x" in [snapshot["label"] for snapshot in process["snapshots"]]) == taken


@needs_cuda_torch
def test_copies_go_on_through_a_snapshot(trace):
    intact = checked(record(trace, "registered.py")).stdout
    assert intact == "True\n" or not REAL  # a stand-in copies nothing
    assert [snapshot["label"] for snapshot in main_process(trace.report())["snapshots"]].count("copying") == 3


@needs_cuda_torch
@pytest.mark.parametrize(
    "options",
    [
        pytest.param("pinned_reserve_segment_size_mb:256,pinned_use_background_threads:True", marks=needs_torch(2, 10)),
        pytest.param("pinned_use_cuda_host_register:True,pinned_num_register_threads:2", marks=needs_torch(2, 8)),
        pytest.param(
            "pinned_max_round_threshold_mb:2,pinned_max_cached_size_mb:4", marks=[needs_torch(2, 14), pytest.mark.slow]
        ),
    ],
)
def test_pinned_tensors_count_without_their_rounding_or_their_cache(trace, options):
    kept = int(checked(record(trace, "staging.py", 3 * MIB, PYTORCH_CUDA_ALLOC_CONF=options)).stdout)
    report = trace.report()
    [leak] = report["leaks"]
    assert (leak["held_by"], leak["bytes_per_step"]) == ("python", pytest.approx(3 * MIB, rel=0.02))
    assert leak["culprit"]["line"] in lines_marked("staging.py", "# culprit")
    pinned = devices(main_process(report))["cpu"]["pinned"]
    assert pinned["reserved_bytes"] > pinned["live_bytes"] == kept
    assert not report["kept"]
    assert not main_process(report)["resident"]["causes"]
