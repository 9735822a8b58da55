#include "analyzer/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

// Each thread may hold a whole process and one of its snapshots, so this bounds the memory.
enum { MOST_THREADS = 16 };

struct loop {
    size_t count;
    void (*work)(void *context, size_t index);
    void *context;
    atomic_size_t next;
};

static void *take_indices(void *argument)
{
    struct loop *loop = argument;
    for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        loop->work(loop->context, index);
    return NULL;
}

void parallel_for(size_t count, void (*work)(void *context, size_t index), void *context)
{
    struct loop loop = {count, work, .context = context};
    cpu_set_t allowed;
    size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) ? MOST_THREADS : CPU_COUNT(&allowed);
    pthread_t others[MOST_THREADS - 1];
    size_t started = 0;
    while (started + 1 < MOST_THREADS && started + 1 < cores && started + 1 < count &&
           !pthread_create(&others[started], NULL, take_indices, &loop))
        started++;
    take_indices(&loop);
    while (started--)
        pthread_join(others[started], NULL);
}
