"""The caches that fill when shapes vary. PyTorch's own run for real; those inside NVIDIA's libraries are stand-ins."""

import importlib.util

import pytest

from tests.cuda.machine import lines_marked, needs_cuda_torch, needs_torch, record, standins_only, unsampled
from tests.support import checked

pytestmark = [needs_cuda_torch, needs_torch(2, 11)]


def test_cudnns_attention_keeps_plans_without_a_bound(trace):
    checked(record(trace, "caches.py", "attention", 60))
    [leak] = trace.report()["leaks"]
    assert (leak["cause"], leak["device"]) == ("cudnn_attention_cache", "cpu")
    assert leak["culprit"]["line"] in lines_marked("caches.py", "# attention")
    assert "enable_cudnn_sdp" in leak["advice"]
    assert trace.tool("gate").returncode == 1


@unsampled
def test_padding_mends_that(trace):
    checked(record(trace, "caches.py", "padded_attention", 60))
    checked(trace.tool("gate"))


BOUNDED = [
    pytest.param("streams", 30, "cublas_workspace", "cuda:0"),
    pytest.param("convolution", 60, "cudnn_plan_cache", "cpu", marks=unsampled),
    pytest.param("fft", 60, "cufft_plan_cache", "cuda:0", marks=[pytest.mark.slow, standins_only]),
    pytest.param("linear", 60, "cublaslt_heuristics", "cpu", marks=[pytest.mark.slow, standins_only]),
    pytest.param("kernels", 60, "loaded_kernels", "cpu", marks=[pytest.mark.slow, standins_only]),
]


@pytest.mark.parametrize(("work", "steps", "cause", "device"), BOUNDED)
def test_a_cache_with_a_bound_is_named_and_passes(trace, work, steps, cause, device):
    checked(record(trace, "caches.py", work, steps, TORCH_CUBLAS_WORKSPACE_CACHE="1"))
    kept = trace.report()["kept"][0]
    assert (kept["cause"], kept["device"], kept["why_kept"]) == (cause, device, "cache")
    checked(trace.tool("gate"))


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="Triton is not installed")
def test_triton_keeps_a_kernel_for_each_constant(trace, tmp_path):
    checked(record(trace, "triton_constants.py", TRITON_CACHE_DIR=tmp_path / "triton"))
    leak = trace.report()["leaks"][0]
    assert leak["cause"] == "triton_cache"
    assert leak["culprit"]["line"] in lines_marked("triton_constants.py", "# compiles")
