#include "preload/cuda/backend.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "preload/core/forks.h"
#include "preload/core/loaded.h"
#include "preload/core/warn.h"
#include "preload/cuda/ledger.h"
#include "preload/cuda/pools.h"
#include "preload/cuda/torch_pinned.h"
#include "preload/snapshot/pinned.h"

static bool wants_none(const struct cuda_function *function)
{
    (void)function;
    return false;
}

static const struct backend backend_off = {.wants_wrapper = wants_none};

// Null for a value that names no back end.
static const struct backend *backend_requested(void)
{
    const char *name = loaded_late() ? "off" : getenv("LEAKTRACE_CUDA");
    if (!name || !*name || strcmp(name, "driver") == 0)
        return &backend_driver;
    if (strcmp(name, "cupti") == 0)
        return &backend_cupti;
    return strcmp(name, "off") == 0 ? &backend_off : NULL;
}

// Chosen on first use, since another library's constructor can reach CUDA before ours runs.
const struct backend *backend_chosen(void)
{
    static const struct backend *_Atomic chosen;
    const struct backend *backend = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (!backend) {
        backend = backend_requested();
        if (!backend)
            backend = &backend_driver;
        atomic_store_explicit(&chosen, backend, memory_order_relaxed);
    }
    return backend;
}

static void forget_parent(void)
{
    cuda_ledger_reset();
    pools_after_fork();
    pinned_allocator_after_fork();
}

__attribute__((constructor)) static void start(void)
{
    const struct backend *backend = backend_chosen();
    if (!backend_requested())
        warn_note("LEAKTRACE_CUDA must be driver, cupti or off. The default, driver, was used.");
    if (backend == &backend_off)
        pinned_note_unwatched();
    forks_watch(NULL, NULL, forget_parent);
    if (backend->start)
        backend->start();
}
