// Memory that a device reads and writes directly. A fork copies such pages at once, or on older kernels may
// detach them from the device, so every copy does without them. Callers hold `regions_lock`.
#pragma once

#include "preload/core/ranges.h"

// What the GPU driver has pinned. The buffers of io_uring need no telling: the kernel lists them.
void pinned_add(struct range range);
void pinned_remove(struct range range);
void pinned_remove_starting_at(uintptr_t start);

// Where the driver's calls are not seen, whatever the machine has pinned may be this process's.
void pinned_note_unwatched(void);

// Takes over what a search found. If that `is_complete`, only what the machine has pinned since is in doubt.
void pinned_set(struct ranges found, bool is_complete, int64_t in_machine_before);

// Bytes that all processes have pinned, by the kernel's count; -1 if it has none. Needs no lock.
int64_t pinned_in_machine(void);

struct pinned {
    struct ranges pages;
    int64_t unplaced_bytes; // pinned by other means, so that the fork may copy them
    struct ranges edges;    // pages that also hold other things
    char *edge_contents;
};

void pinned_find(struct pinned *pinned);
int64_t pinned_placed_bytes(const struct pinned *pinned);
void pinned_release(struct pinned *pinned);

// In the copy, before it maps anything: puts zeros in place of the pages, and the edges as they were.
void pinned_replace(const struct pinned *pinned);

void pinned_after_fork(void);
