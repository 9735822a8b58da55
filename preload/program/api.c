// What a program may call; see include/leaktrace.h.
#include "preload/core/symbols.h"
#include "preload/record/loops.h"
#include "preload/record/origin.h"
#include "preload/record/schedule.h"

void leaktrace_step(void);
void leaktrace_snapshot(const char *label);
void leaktrace_section(void);

EXPORT void leaktrace_step(void)
{
    struct thread *thread = thread_enter();
    if (thread) {
        if (python.layout) // the schedule asks whether this thread runs Python
            python_walk(&thread->python);
        loops_mark(thread);
        thread_leave(thread);
    }
}

EXPORT void leaktrace_snapshot(const char *label)
{
    struct thread *thread = thread_enter();
    if (thread) {
        schedule_take_now(thread, REASON_LABEL, label);
        thread_leave(thread);
    }
}

// For test runners: what follows is a new piece of work, with loops and a snapshot budget of its own.
EXPORT void leaktrace_section(void)
{
    struct thread *thread = thread_enter();
    if (thread) {
        loops_new_section();
        schedule_new_section();
        thread_leave(thread);
    }
}
