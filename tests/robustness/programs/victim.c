// Usage: victim FILE. Allocates until it is killed, and counts its planted blocks in FILE, which survives
// that.
#include "leaktrace.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_PLANTED = 100000 };

void *last_planted;

__attribute__((noinline)) static void planted_leak(void)
{
    void **block = malloc(200);
    *block = last_planted;
    last_planted = block;
}

// Keeps its ring full, so that many kills fall into a drain. At most two blocks are ever live.
static void *churn(void *unused)
{
    for (;;) {
        void *first = malloc(3000);
        free(malloc(3000));
        free(first);
    }
    return unused;
}

int main(int argc, char **argv)
{
    volatile int64_t *count = mmap(NULL, 8, PROT_WRITE, MAP_SHARED, open(argv[argc - 1], O_RDWR), 0);
    pthread_t thread;
    if (count == MAP_FAILED || write(STDOUT_FILENO, "ready\n", 6) != 6 ||
        pthread_create(&thread, NULL, churn, NULL))
        return 1;
    for (int64_t i = 1; i <= MOST_PLANTED; i++) {
        planted_leak();
        *count = i;
        for (int spare = 0; spare < 40; spare++)
            free(malloc(40));
        if (i % 50 == 0)
            leaktrace_step();
        if (i % 700 == 100)
            leaktrace_snapshot("");
    }
    pause();
    return 1;
}
