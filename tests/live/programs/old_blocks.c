// Allocates in each of malloc's ways before an attach. After a line of input, each block gains new ones.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 60 };

static void **in_main_heap, **in_threads_heap, **mapped, **aligned;

static void *allocate(void *unused)
{
    in_threads_heap = calloc(STEPS, sizeof(void *));
    return unused;
}

int main(void)
{
    for (int i = 0; i < 100; i++) // several of the mappings that a heap without brk is made of
        in_main_heap = calloc(10000, sizeof(void *));
    mapped = calloc(40 << 20, 1);
    aligned = aligned_alloc(64, 40 << 20);
    pthread_t thread;
    pthread_create(&thread, NULL, allocate, NULL);
    pthread_join(thread, NULL);
    puts("ready");
    fflush(stdout);
    getchar();
    for (int i = 0; i < STEPS; i++) {
        in_main_heap[i] = calloc(1, 40000);
        in_threads_heap[i] = calloc(1, 50000);
        mapped[i] = calloc(1, 60000);
        aligned[i] = calloc(1, 70000);
    }
    puts("done");
    fflush(stdout);
    return getchar() != EOF;
}
