"""Programs without PyTorch, through both back ends."""

import pytest

from tests.cuda.machine import (
    BACKENDS,
    BUILT,
    MIB,
    REAL,
    assert_counted,
    devices,
    environment,
    lines_marked,
    main_process,
    printed_steps,
    standins_only,
)
from tests.support import LIBRARY, checked

KINDS = ["plain", "pitched", "managed", "stream_ordered", "virtual", "arrays", "pinned", "registered", "graph_nodes"]
SCENARIOS = [*KINDS, "imported", "context_end", "primary_end", "errors", "threads", "fork"]
ROUTES = [("driver", "linked"), ("driver", "dlsym"), ("driver", "cuGetProcAddress"), ("cupti", "cuGetProcAddress")]


def scenario(trace, name, backend="driver", route="cuGetProcAddress", **variables):
    program = BUILT / ("driver_calls_linked" if route == "linked" else "driver_calls")
    return checked(trace.record([program, route, name], env={**environment(backend), **variables}))


@pytest.mark.parametrize(("backend", "route"), ROUTES)
@pytest.mark.parametrize("name", SCENARIOS)
def test_every_step_is_counted_to_the_byte(trace, name, backend, route):
    done = scenario(trace, name, backend, route, STANDIN_GPU_YIELDS="1" if name == "threads" else None)
    assert_counted(main_process(trace.report()), printed_steps(done))


def test_cupti_does_not_count_a_linked_call_twice(trace):
    done = scenario(trace, "plain", "cupti", "linked")
    assert_counted(main_process(trace.report()), printed_steps(done))


def test_a_call_that_another_library_passes_on_counts_once(trace):
    done = scenario(trace, "plain", route="linked", LD_PRELOAD=f"{LIBRARY} {BUILT / 'libforwarder.so'}")
    assert_counted(main_process(trace.report()), printed_steps(done))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("runtime", ["shared", "static"])
def test_allocations_through_the_runtime(trace, runtime, backend):
    program = (BUILT / "real" if REAL else BUILT) / f"runtime_calls_{runtime}"
    done = trace.record([program], env=environment(backend))
    assert_counted(main_process(trace.report()), printed_steps(done))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_leak_outside_pytorch_is_found_with_its_line(trace, backend):
    scenario(trace, "leak", backend)
    report = trace.report()
    [leak] = report["leaks"]
    assert (leak["device"], leak["bytes"]) == ("cuda:0", pytest.approx(40 * MIB, abs=3 * MIB))
    assert leak["bytes_per_step"] == pytest.approx(MIB, rel=0.05)
    assert (leak["held_by"], leak["reach"]) == ("native", "unreachable")
    assert leak["sites"][0]["function"] == "launch_with_scratch"
    assert leak["sites"][0]["line"] in lines_marked("scenario_lifetimes.c", "// leaks")
    use = devices(main_process(report))["cuda:0"]
    assert use["tensor_bytes"] == use["reserved_bytes"] == 0
    assert use["driver_bytes"] == use["outside_bytes"] == use["live_bytes"] >= 39 * MIB
    assert trace.tool("gate").returncode == 1


@pytest.mark.parametrize("backend", BACKENDS)
def test_failed_requests_are_reported_with_few_snapshots(trace, backend):
    scenario(trace, "out_of_memory", backend)
    process = main_process(trace.report())
    failure = process["out_of_memory"]
    assert (failure["device"], failure["requested_bytes"], failure["failures"]) == ("cuda:0", 1 << 40, 50)
    assert failure["site"]["line"] in lines_marked("scenario_lifetimes.c", "// fails")
    assert 1 <= sum(snapshot["reason"] == "out_of_memory" for snapshot in process["snapshots"]) < 10
    assert process["breakdown"]["reason"] == "out_of_memory"
    [device] = [device for device in process["breakdown"]["devices"] if device["device"] == "cuda:0"]
    assert {owner["owner"]: owner["bytes"] for owner in device["owners"] if owner["bytes"]} == {
        "outside_pytorch": 64 * MIB
    }


def test_mapped_memory_is_held_by_whoever_keeps_its_address(trace):
    done = scenario(trace, "mapped_leak")
    report = trace.report()
    assert_counted(main_process(report), printed_steps(done))
    [leak] = report["leaks"]
    assert (leak["device"], leak["held_by"], leak["reach"]) == ("cuda:0", "native", "rooted")
    assert leak["sites"][0]["line"] in lines_marked("scenario_lifetimes.c", "// stays mapped")


def test_off_records_no_device(trace):
    scenario(trace, "plain", "off")
    assert list(devices(main_process(trace.report()))) == ["cpu"]


@standins_only
def test_an_unknown_back_end_warns_and_uses_the_default(trace):
    done = scenario(trace, "plain", "cuda")
    process = main_process(trace.report())
    assert_counted(process, printed_steps(done))
    assert any("LEAKTRACE_CUDA must be" in warning for warning in process["warnings"])
