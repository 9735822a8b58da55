// Usage: steady [THREADS [SNAPSHOTS]]. Passes the gate. Threads and snapshots make its trace larger.
#include "leaktrace.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 60, KEPT = 2000, MOST_THREADS = 256 };

void *kept[KEPT];
static pthread_barrier_t all_started;

static void *allocate_once(void *unused)
{
    free(malloc(100));
    pthread_barrier_wait(&all_started);
    return unused;
}

int main(int argc, char **argv)
{
    int threads = argc > 1 ? atoi(argv[1]) : 0;
    int snapshots = argc > 2 ? atoi(argv[2]) : 0;
    for (int i = 0; i < KEPT; i++)
        kept[i] = malloc(64);
    for (int step = 0; step < STEPS; step++) {
        free(malloc(5000));
        leaktrace_step();
    }
    for (int i = 0; i < snapshots; i++) {
        char label[16];
        snprintf(label, sizeof label, "%d", i + 1);
        leaktrace_snapshot(label);
    }
    pthread_t started[MOST_THREADS];
    pthread_barrier_init(&all_started, NULL, threads + 1);
    for (int i = 0; i < threads; i++)
        pthread_create(&started[i], NULL, allocate_once, NULL);
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < threads; i++)
        pthread_join(started[i], NULL);
    puts("ok");
    return 0;
}
