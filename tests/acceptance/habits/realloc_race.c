// Four threads on one arena reuse the addresses each other's realloc releases; every one of those blocks is
// freed.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(c) ((c) ? (void)0 : (fprintf(stderr, "failed at line %d: %s\n", __LINE__, #c), _exit(1)))

static void *volatile sink;

__attribute__((noinline)) void planted_leak(void)
{
    for (int i = 0; i < 7; i++)
        CHECK(sink = malloc(123457));
    sink = NULL;
}

static void *resize_worker(void *arg)
{
    unsigned char tag = (uintptr_t)arg;
    for (int i = 0; i < 40000; i++) {
        volatile unsigned char *p = malloc(2000); // too big for the per-thread cache
        void *volatile neighbour = malloc(2000);  // makes the realloc move the block
        CHECK(p && neighbour);
        p[0] = p[1999] = tag;
        p = realloc((void *)p, 5000 + i % 3000);
        CHECK(p && p[0] == tag && p[1999] == tag);
        free(neighbour);
        free((void *)p);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[4];
    mallopt(M_ARENA_MAX, 1);
    for (uintptr_t i = 0; i < 4; i++)
        CHECK(!pthread_create(&threads[i], NULL, resize_worker, (void *)(i + 1)));
    for (int i = 0; i < 4; i++)
        CHECK(!pthread_join(threads[i], NULL));
    planted_leak();
    puts("ok");
    return 0;
}
