// Ends a copy when memory is about to run out. The kernel would choose the copy as its victim too, but a
// container runtime may then kill the whole group.
#pragma once

#include <stdint.h>

// Call in the copy that writes snapshot `number`.
void watchdog_start(uint32_t number);
