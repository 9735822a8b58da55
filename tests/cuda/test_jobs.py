"""What real jobs do beyond fixed shapes in float32."""

import pytest

from tests.cuda.machine import (
    BUILT,
    MIB,
    REAL,
    assert_tensors_counted,
    devices,
    main_process,
    needs_cuda_torch,
    needs_torch,
    printed_steps,
    record,
    standins_only,
    torch_environment,
    unsampled,
)
from tests.memory.test_savings import assert_saves_as_promised, record_peaks
from tests.support import checked, compile_c


def peak_on_gpu(process):
    return next(peak for peak in process["peaks"] if peak["device"] == "cuda:0")


@needs_cuda_torch
@needs_torch(2, 8)
@pytest.mark.parametrize("backend", ["driver", pytest.param("cupti", marks=pytest.mark.slow)])
def test_memory_that_wakes_at_a_segment_is_that_segment(trace, backend):
    steps = printed_steps(record(trace, "sleeps.py", BUILT / "libsleeping.so", backend=backend))
    process = main_process(trace.report())
    assert_tensors_counted(process, steps)
    use, figures = devices(process)["cuda:0"], steps[-1]["cuda:0"]
    assert use["reserved_bytes"] == figures["reserved"]
    assert use["outside_bytes"] == pytest.approx(64 * MIB, abs=32 * MIB * REAL)  # the scratch buffer
    assert peak_on_gpu(process)["bytes"] == pytest.approx(figures["peak"] + use["outside_bytes"], abs=MIB)


@unsampled
@needs_cuda_torch
@needs_torch(2, 8)
def test_mixed_precision_with_varying_lengths_and_collectives(trace):
    loopback = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    (figures,) = printed_steps(record(trace, "mixed_precision.py", "nccl" if REAL else "gloo", **loopback))
    report = trace.report()
    process = main_process(report)
    assert not process["doubts"], process["warnings"]
    outside = devices(process)["cuda:0"]["outside_bytes"]
    assert peak_on_gpu(process)["bytes"] == pytest.approx(figures["peak"] + outside, abs=(32 if REAL else 1) * MIB)
    assert {leak["cause"] for leak in report["leaks"]} <= {"cudnn_attention_cache"}


# What ROCm's allocator does for each block, by PyTorch's source. No ROCm build has been run.
HIP_BLOCKS = """
#include <leaktrace.h>
#include <stddef.h>
struct device { signed char type, index; };
void report(void *, long, size_t, size_t, struct device)
    __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE") __attribute__((weak));
int main(void) {
    for (long step = 1; step <= 30; step++) {
        report((void *)(step << 32), 1 << 20, 0, 0, (struct device){6, 1});
        leaktrace_step();
    }
}
"""


@standins_only
def test_blocks_of_rocms_device_type_are_counted(trace, tmp_path):
    checked(trace.record([compile_c(HIP_BLOCKS, tmp_path)]))
    report = trace.report()
    assert devices(main_process(report))["cuda:1"]["tensor_bytes"] == 30 * MIB
    assert [leak["device"] for leak in report["leaks"]] == ["cuda:1"]


@unsampled
@needs_cuda_torch
@needs_torch(2, 8)
def test_savings_of_the_peak_are_as_promised(trace):
    cases = ["logits", "no_backward", "gradients", "checkpointing"]
    variables = {**torch_environment(), "DEVICE": "cuda:0"}
    peaks = record_peaks(trace, [*cases, *(f"{case}+fixed" for case in cases)], "cuda:0", env=variables)
    for case in cases:
        assert_saves_as_promised(peaks, case)
