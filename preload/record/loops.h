// Notices loops in the order of events, and samples the ledger at their steps. Several may be sampled; which
// of them is the program's main loop is for the analyzer to say.
//
// A run of events at one stack is a visit. When a thread goes back to a statement that was first seen earlier
// than the one it leaves, that statement is the head of a loop, and each of its visits is a step.
#pragma once

#include "preload/record/growth.h"

// While a thread makes tensors, they set the rhythm: other blocks come and go with caches, or with a progress
// bar. Such a minor event can tell apart the statements of a function that has several with tensors, and no
// more.
enum weight { EVENT_MAJOR, EVENT_MINOR };

void loops_move(struct thread *thread, struct stack *statement, uint32_t site, enum weight weight);
void loops_repeat(struct thread *thread, struct stack *statement);

ALWAYS_INLINE void loops_visit(struct thread *thread, struct stack *statement, uint32_t site, bool innermost)
{
    if (statement != thread->visited)
        loops_move(thread, statement, site, EVENT_MAJOR);
    else if (UNLIKELY(site == LOAD(statement->visits.first_site) && innermost))
        loops_repeat(thread, statement);
}

// One operation may make several tensors, but only one Python object for its result.
ALWAYS_INLINE void loops_visit_tensor(struct thread *thread, struct stack *statement, uint32_t site,
                                      bool innermost)
{
    bool starts_operation = !thread->within_operation;
    thread->within_operation = thread->had_frames;
    loops_visit(thread, statement, site, innermost && starts_operation);
    if (UNLIKELY(LOAD(statement->visits.first_site) &&
                 !LOAD(statement->visits.loop))) // it recurs more surely than any block
        STORE(statement->visits.first_site, site);
}

ALWAYS_INLINE void loops_visit_minor(struct thread *thread, struct stack *statement)
{
    if (statement != thread->visited_minor) {
        thread->visited_minor = statement;
        loops_move(thread, statement, 0, EVENT_MINOR);
    }
}

// A step that the program marked itself.
void loops_mark(struct thread *thread);

// Forgets the loops seen so far, as between two tests.
void loops_new_section(void);

void loops_after_fork(void);
