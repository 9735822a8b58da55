// Allocates with 6 KiB left on a minimum-size thread stack, after allocating 5,000 frames deep on the main
// one.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <limits.h>
#include <pthread.h>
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

static __attribute__((noinline)) void churn(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        void *volatile p = malloc(16 + i % 2000);
        CHECK(p);
        free(p);
    }
}

static __attribute__((noinline)) int descend(int depth) // NOLINT(misc-no-recursion)
{
    volatile int level = depth;
    if (depth)
        descend(depth - 1);
    else
        churn(10);
    return level;
}

static void *worker(void *arg)
{
    pthread_attr_t attr;
    void *bottom;
    size_t size;
    CHECK(!pthread_getattr_np(pthread_self(), &attr));
    CHECK(!pthread_attr_getstack(&attr, &bottom, &size) && !pthread_attr_destroy(&attr));
    size_t left = (char *)&attr - (char *)bottom;
    CHECK(left > 6144);
    volatile char used[left - 6144];
    used[0] = 1;
    churn(100);
    CHECK(used[0] == 1);
    return arg;
}

int main(void)
{
    pthread_attr_t attr;
    pthread_t thread;
    CHECK(descend(5000) == 5000);
    CHECK(!pthread_attr_init(&attr) && !pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN));
    CHECK(!pthread_create(&thread, &attr, worker, NULL) && !pthread_join(thread, NULL));
    planted_leak();
    puts("ok");
    return 0;
}
