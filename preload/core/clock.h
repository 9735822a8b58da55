#pragma once

#include "preload/core/sys.h"

// Finds the kernel's own clock, which needs no system call and which no other preloaded library can fake.
void clock_start(void);

// Nanoseconds on CLOCK_MONOTONIC, or on the clock given.
int64_t clock_now(void);
int64_t clock_read(clockid_t clock);
