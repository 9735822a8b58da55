// Notices programs that are started without the tracer's variables, as by subprocess with `env`. This has to
// happen at the start: a launcher that waits for its job allocates nothing, and so looks at no child. Any
// that lives long may have run Python, unless it is seen to be another binary that started nothing.
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool launch_is_untraced(const char *program, char *const *environment);

// Such a child has been started. Safe in the child of vfork, which shares this memory.
void launches_add(long pid, const char *program);

// Whether it is such a child, and not a script or Python itself.
bool launches_has_binary(long pid);

// Call before the child is reaped, while /proc still shows what it did.
void launches_look_at(long pid);

// Any child has been waited for since then. For that of system(), `pid` is the negative one it was added by.
void launches_note_end(long pid, int64_t since, int signal_number);

// For a program that is about to replace this process.
void launches_report_exec(const char *program);

// Reports those that have lived long by now; with `is_last`, all that are still running.
void launches_check(bool is_last);

void launches_start(void);
