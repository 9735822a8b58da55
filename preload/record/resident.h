// When resident memory is read, which is cheap, and when a census is taken of it, which is not. Call these
// between thread_enter and thread_leave.
#pragma once

#include "preload/record/thread.h"

void resident_start(bool forked);

struct reading {
    int64_t total, anonymous; // 0 if none was taken
    int64_t own;              // what no other process shares; 0 if unknown
    int64_t limit;            // likewise
};

// These two come before and after a sample is logged, and need the log's lock.
struct reading resident_read(void);
void resident_log(struct reading reading);

// Whether resident memory is well above that of every sample. It is highest just before a large block is
// freed.
bool resident_has_new_high(void);

// Whether a census should follow the sample that was just taken.
bool resident_census_is_due(void);

// The same as the script or the process ends: the first says whether to take a sample, and then the second
// is asked.
bool resident_prepare_last(bool script_ended);
bool resident_last_is_due(void);

// Takes the first slice of a census, or the next; or else all that is left. One caller at a time, with no
// lock held.
void resident_take_census(bool is_last);
bool resident_slice_is_due(const struct thread *thread, int64_t now);
void resident_abandon_census(void);
