// What the scenarios of driver_calls.c share. Each runs unchanged on a stand-in and on a real driver.
#pragma once

#include "tests/cuda/driver_api.h"

#define MIB ((size_t)1 << 20)

extern struct driver cu;
extern int last_device; // 0 if there is only one

#define CHECK(call) check(call, DRIVER_SUCCESS, #call)
#define CHECK_FAILS(call, error) check(call, error, #call)
void check(int result, int expected, const char *call);

// Makes the device's primary context current, and returns it. Each call retains it once more.
word use_device(int device);

// Ends a step, and prints what should be counted now: on device 0, on the last device if that is another, and
// as pinned host memory.
void expect(size_t first, size_t last, size_t pinned);

// Larger than the driver's own structs, whose ends we leave zero.
union padded_placement {
    struct placement placement;
    char bytes[128];
};
union padded_placement on_device(int device);

void scenario_plain(void), scenario_pitched(void), scenario_managed(void), scenario_stream_ordered(void);
void scenario_virtual(void), scenario_arrays(void), scenario_pinned(void), scenario_registered(void);
void scenario_graph_nodes(void), scenario_imported(void), scenario_context_end(void),
    scenario_primary_end(void);
void scenario_errors(void), scenario_threads(void), scenario_fork(void), scenario_leak(void);
void scenario_mapped_leak(void), scenario_out_of_memory(void);
