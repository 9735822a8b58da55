// Starting a thread. It stores its own id, since its pthread_t may be gone by the time that the call returns.
#include "preload/core/forks.h"
#include "preload/core/symbols.h"
#include "preload/record/event.h"
#include "preload/record/handles.h"

#include <pthread.h>

enum { MOST_STARTING = 256 };

static struct start {
    bool is_taken;
    void *(*function)(void *);
    void *argument;
    int *id;
} starts[MOST_STARTING];

static struct start *take_start(void)
{
    for (struct start *start = starts; start < starts + MOST_STARTING; start++)
        if (!__atomic_exchange_n(&start->is_taken, true, __ATOMIC_ACQUIRE))
            return start;
    return NULL;
}

static void *run(void *context)
{
    struct start *start = context;
    void *(*function)(void *) = start->function;
    void *argument = start->argument;
    STORE(*start->id, (int)SYS(SYS_gettid));
    RELEASE(start->is_taken, false);
    return function(argument);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORT int pthread_create(pthread_t *result, const pthread_attr_t *attributes, void *(*function)(void *),
                          void *argument)
{
    struct start *start = take_start();
    int *id = start ? handles_note_thread(CALLER) : NULL;
    if (id) {
        start->function = function;
        start->argument = argument;
        start->id = id;
    }
    int error = NEXT(pthread_create)(result, attributes, id ? run : function, id ? start : argument);
    if (id && error)
        STORE(*id, -1);
    if (start && (!id || error))
        RELEASE(start->is_taken, false);
    return error;
}

static void forget_parents_starts(void)
{
    for (struct start *start = starts; start < starts + MOST_STARTING; start++)
        if (start->is_taken)
            start->is_taken = false;
}

__attribute__((constructor)) static void watch_forks(void)
{
    forks_watch(NULL, NULL, forget_parents_starts);
}
