// The state of the stand-in driver: two devices that hand out addresses with no memory behind them, so that
// whatever reads device memory crashes. STANDIN_GPU_MIB sets their size.
#pragma once

#include <stdbool.h>

#include "tests/cuda/driver_api.h"

enum { DEVICE_COUNT = 2, ON_HOST = -1 };

enum kind {
    UNUSED,
    CONTEXT,
    STREAM,
    POOL,
    MEMORY,
    PINNED,
    REGISTERED,
    PHYSICAL,
    RANGE,
    MAPPING,
    ARRAY,
    OTHER
};

struct object {
    enum kind kind;
    word id; // its address or handle
    int device, references;
    size_t size;
    word owner; // the context that it ends with; for a mapping, the handle
};

// All of these need the lock, which DRIVER_CALL takes. Ids are reused as soon as possible.
int object_create(word *id, struct object object);
struct object *object_find(word id, enum kind kind);
struct object *object_around(word address, enum kind kind);
int object_release(word id, enum kind kind);
void objects_end_with(word context);
size_t device_capacity(void);
size_t device_used(int device);

extern _Thread_local word current_context;
int current_device(void); // ON_HOST without a context

// How the stand-in CUPTI listens to the stand-in driver.
typedef void gpu_listener(int domain, uint32_t id, const void *data);
__attribute__((visibility("default"))) void standin_listen(gpu_listener *listener);
__attribute__((visibility("default"))) int standin_device_of(word context);
void announce_context_end(word context);

// Returns the result of `work`, done under the lock, between the callbacks of CUPTI id `id`.
void call_begin(uint32_t id, const word *arguments);
int call_end(uint32_t id, const word *arguments, int result);
#define DRIVER_CALL(id, work, ...)                                                                           \
    const word arguments[] = {__VA_ARGS__};                                                                  \
    call_begin(id, arguments);                                                                               \
    return call_end(id, arguments, work)
