// Keeps forks waiting while the visiting thread holds a lock that a child would inherit taken: the loader's,
// or the GIL.
#pragma once

#include <stdint.h>

// After the library's other fork handlers are registered, so that this one runs before they take their locks.
// `earlier` counts the forks that began before, and so will not run it.
void fork_delay_install(const int32_t *earlier);

enum fork_delay { FORK_DELAY_FOR_LOADER, FORK_DELAY_FOR_GIL, FORK_DELAY_REASONS };

// Returns when no fork is under way. One thread must not nest them.
void fork_delay_begin(enum fork_delay reason);
void fork_delay_end(enum fork_delay reason);
