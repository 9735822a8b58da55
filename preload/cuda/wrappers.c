#include "preload/cuda/wrappers.h"

#include <stdatomic.h>

#include "preload/core/warn.h"

// In wrapper_entries.S.
extern char wrapper_entries[WRAPPER_COUNT][WRAPPER_BYTES];
int wrapper_run(unsigned index, const union driver_arguments *arguments);

// There is no lock: at worst, two threads make a wrapper each for the same pointer.
static struct wrapper {
    const struct cuda_function *function;
    wrapper_handler *handler;
    void *_Atomic real; // stored last
} wrappers[WRAPPER_COUNT];

static atomic_ulong wrappers_taken;

void *wrapper_for(const struct cuda_function *function, void *real, wrapper_handler *handler)
{
    for (size_t i = 0; i < WRAPPER_COUNT; i++)
        if (atomic_load(&wrappers[i].real) == real && wrappers[i].function == function)
            return wrapper_entries[i];
    size_t index = atomic_fetch_add(&wrappers_taken, 1);
    if (index >= WRAPPER_COUNT) {
        warn_incomplete(
            "The program looked up too many copies of the CUDA driver's functions to watch them all.");
        return real;
    }
    wrappers[index].function = function;
    wrappers[index].handler = handler;
    atomic_store(&wrappers[index].real, real);
    return wrapper_entries[index];
}

bool is_wrapper(const void *function)
{
    return (uintptr_t)function - (uintptr_t)wrapper_entries < sizeof wrapper_entries;
}

int wrapper_run(unsigned index, const union driver_arguments *arguments)
{
    struct wrapper *wrapper = &wrappers[index];
    return wrapper->handler(wrapper->function, atomic_load(&wrapper->real), arguments);
}
