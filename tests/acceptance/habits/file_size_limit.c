// Allocates heavily while RLIMIT_FSIZE forbids any file to grow (much like a full disk), then lifts the
// limit.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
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

int main(void)
{
    struct rlimit old;
    CHECK(!getrlimit(RLIMIT_FSIZE, &old));
    CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, old.rlim_max}));
    churn(500000); // growing a file now raises SIGXFSZ, which is fatal
    CHECK(!setrlimit(RLIMIT_FSIZE, &old));
    planted_leak();
    puts("ok");
    return 0;
}
