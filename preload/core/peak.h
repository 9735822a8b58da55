// The highest total of live memory on each device, and what each site held then. The ledger feeds it.
// Unless it says otherwise, each function needs the log's lock.
#pragma once

#include "preload/core/sys.h"
#include "schemas/trace_format.h"

void peak_reset(void);

// `device` is -1 for the host. False if there is no memory.
bool peak_add_site(uint32_t site, enum site_kind kind, int device);

// What a batch of events did to a site that was added.
void peak_change(uint32_t site, int64_t bytes, int32_t blocks, uint32_t allocations);

// Call after all the changes of a batch. `host_top` is the most that it had added to the host at any point.
void peak_end_batch(const struct ring *ring, uint64_t end, int64_t host_top);

// Logs the peaks that have risen: by a good deal, or else at all if `exactly`.
void peak_log(bool exactly);

// Logs the peaks, and then looks for new ones however low.
void peak_restart(void);

// A device's live memory that is neither tensor data nor a mapping, and its highest since the last call.
struct rest {
    int64_t now, highest;
};
struct rest peak_take_rest(int device);

// As of the last drain. It needs no lock.
int64_t peak_live_bytes(int device);

// The host's live memory, that of imports included; and whether it is close to its peak. These need no lock.
int64_t peak_host_bytes(void);
bool peak_is_near(void);
