#include "preload/core/forks.h"

#include "preload/core/loaded.h"
#include "preload/core/sys.h"

#include <pthread.h>

static struct {
    void (*before)(void), (*in_parent)(void), (*in_child)(void);
} handlers[16];
static size_t count, registered;

void forks_watch(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
    if (loaded_late() && count < COUNT_OF(handlers))
        handlers[count++] = (__typeof__(*handlers)){before, in_parent, in_child};
    else
        pthread_atfork(before, in_parent, in_child);
}

void forks_watch_now(void)
{
    for (; registered < count; registered++)
        pthread_atfork(handlers[registered].before, handlers[registered].in_parent,
                       handlers[registered].in_child);
}
