// For commands that go on until a time is up or the user stops them.
#pragma once

#include <stdbool.h>

// Seconds on a clock that is never set.
double stopwatch_now(void);

// Ends early at an interrupt.
void stopwatch_sleep(double seconds);

// From now on, Ctrl-C, SIGTERM and SIGHUP only make stopwatch_was_stopped true.
void stopwatch_catch_interrupts(void);
void stopwatch_release_interrupts(void);
bool stopwatch_was_stopped(void);

// Unlocks a file at an interrupt or in so many seconds, whatever the caller is busy with. -1 cancels that.
void stopwatch_unlock_at_end(int descriptor, double seconds);
