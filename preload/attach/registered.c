#include "preload/attach/registered.h"

#include "preload/blocks/regions.h"
#include "preload/core/clock.h"
#include "preload/core/symbols.h"
#include "preload/cuda/nvidia.h"
#include "preload/snapshot/maps.h"
#include "preload/snapshot/pinned.h"

#include <stdlib.h>

enum {
    STRIDE = 16, // pages from one question to the next; a smaller buffer may be missed
    BATCH = 4096,
    NOTICEABLE = 1 << 20,
    REST = 20 // times as long as a search took
};

static int64_t pinned_at_search, next_search;

// Of one thread, as a visit for a snapshot alone does not search.
static struct {
    int (*ask)(unsigned count, const int *attributes, void **answers, uint64_t address);
    struct ranges found;
    uintptr_t next;
    int error;
} search;

static void ask_about(uintptr_t address)
{
    static const int attributes[] = {POINTER_MEMORY_TYPE, POINTER_RANGE_START, POINTER_RANGE_SIZE};
    unsigned type = 0;
    uint64_t start = 0;
    uint64_t size = 0;
    search.error = search.ask(COUNT_OF(attributes), attributes, (void *[]){&type, &start, &size}, address);
    if (search.error || type != MEMORY_TYPE_HOST)
        return;
    search.next = start + size;
    // The driver may have rounded the range outwards, and the pages at its ends may hold other blocks.
    struct range inner = {(start + PAGE) & -(uintptr_t)PAGE, (start + size - 1) & -(uintptr_t)PAGE};
    if (address - start >= size || (inner.start < inner.end && !ranges_add(&search.found, inner)))
        search.error = DRIVER_OUT_OF_MEMORY;
}

// A fork copies no shared page, and a pinned one is always resident.
static void search_mapping(const struct mapped *mapped, const char *path)
{
    (void)path;
    unsigned char resident[BATCH] = {0};
    if (mapped->shared || !mapped->readable)
        return;
    for (uintptr_t at = mapped->start; at < mapped->end && !search.error; at += sizeof resident * PAGE) {
        size_t pages = (mapped->end - at) / PAGE < BATCH ? (mapped->end - at) / PAGE : BATCH;
        if (SYS(SYS_mincore, at, pages * PAGE, resident))
            continue;
        for (size_t i = 0; i < pages && !search.error; i += STRIDE)
            if (resident[i] & 1 && at + i * PAGE >= search.next)
                ask_about(at + i * PAGE);
    }
}

void registered_find(void)
{
    const struct link_map *driver = object_named("libcuda.so");
    int64_t began = clock_now();
    pinned_at_search = pinned_in_machine();
    search = (__typeof__(search)){.ask = driver ? symbol_in(driver, "cuPointerGetAttributes") : NULL};
    if (search.ask)
        maps_each(search_mapping);
    bool is_complete = !driver || (search.ask && (!search.error || search.error == DRIVER_NOT_INITIALIZED));
    lock_take(&regions_lock);
    pinned_set(search.found, is_complete, pinned_at_search);
    lock_drop(&regions_lock);
    next_search = clock_now() + REST * (clock_now() - began);
}

void registered_keep_up(void)
{
    if (clock_now() >= next_search && object_named("libcuda.so") &&
        llabs(pinned_in_machine() - pinned_at_search) >= NOTICEABLE)
        registered_find();
}
