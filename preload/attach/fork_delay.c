#include "preload/attach/fork_delay.h"

#include "preload/core/clock.h"
#include "preload/python/runtime.h"

#include <pthread.h>
#include <stdatomic.h>

enum { PAUSE = MILLISECOND / 10, PATIENCE_SECONDS = 2 };

static atomic_int delays[FORK_DELAY_REASONS];
static atomic_int arriving, forking; // threads that are in before_fork, and that are past it

// Whoever has the GIL knows that the visiting thread has not.
static bool must_wait(void)
{
    return delays[FORK_DELAY_FOR_LOADER] || (delays[FORK_DELAY_FOR_GIL] && !python.holds_gil());
}

static int64_t deadline_from_now(void)
{
    return clock_now() + PATIENCE_SECONDS * (int64_t)SECOND;
}

// The wait is bounded, for the visiting thread may be waiting for this one, as in a library's constructor.
static void before_fork(void)
{
    int64_t deadline = deadline_from_now();
    arriving++;
    for (forking++; must_wait() && clock_now() < deadline; forking++) {
        forking--;
        sys_sleep(PAUSE);
    }
    arriving--;
}

static void in_parent(void)
{
    forking--;
}

static void in_child(void)
{
    delays[FORK_DELAY_FOR_LOADER] = delays[FORK_DELAY_FOR_GIL] = 0;
    arriving = forking = 0;
}

void fork_delay_install(const int32_t *earlier)
{
    static atomic_bool is_installed;
    if (is_installed)
        return;
    pthread_atfork(before_fork, in_parent, in_child);
    is_installed = true; // not sooner, or a child that is forked meanwhile would never install it
    for (int64_t deadline = deadline_from_now(); ACQUIRE(*earlier) > 0 && clock_now() < deadline;)
        sys_sleep(PAUSE);
}

void fork_delay_begin(enum fork_delay reason)
{
    while (arriving > 0) // those that the last delay kept waiting go first
        sys_sleep(PAUSE);
    delays[reason]++;
    while (forking > 0)
        sys_sleep(PAUSE);
}

void fork_delay_end(enum fork_delay reason)
{
    delays[reason]--;
}
