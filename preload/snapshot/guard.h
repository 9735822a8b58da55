// Other threads were stopped anywhere, so any object may be half-made. A fault costs that object, not the
// snapshot.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Also ends the copy if it outlasts the deadline, as it would on a lock whose holder is gone.
void guard_start(int deadline_seconds);

// Returns false if `work` faulted. Calls may nest.
bool guarded(void (*work)(uintptr_t), uintptr_t argument);
