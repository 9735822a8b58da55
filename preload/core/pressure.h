// How much memory the process uses, and how much it may still take, as the kernel sees it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Resident anonymous memory; and the slower count of resident memory that no other process shares. 0 if
// unknown.
int64_t pressure_anonymous_bytes(void);
int64_t pressure_unshared_bytes(void);

// The first of those, and all resident memory in `total`.
int64_t pressure_resident_bytes(int64_t *total);

// A size in /proc/self/status, such as "VmPTE:". 0 if unknown.
int64_t pressure_status_bytes(const char *key);

// What is left under the tightest cgroup limit, hard or throttling, or else in the machine.
int64_t pressure_headroom(void);

// That limit, as of the last look; or 0.
int64_t pressure_limit(void);

// Whether so much has been allocated since the last look, perhaps in small blocks, that another is due.
bool pressure_has_risen(void);

// Whether this is the last good moment for a snapshot that takes `needed` bytes. `coming` bytes were just
// allocated. The kernel is asked only when `due`, or when enough has been allocated. One caller at a time.
bool pressure_near_limit(int64_t coming, bool due, int64_t needed);

// The headroom after `coming`, if the last call of pressure_near_limit asked the kernel and found under a
// quarter of the limit left; or else INT64_MAX.
int64_t pressure_fresh_headroom(void);

// Whether so little was left at the last look.
bool pressure_is_tight(void);

void pressure_reset(void);
