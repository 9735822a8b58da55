// looper STEPS BYTES [STATUS]: loses BYTES in each marked step, then exits with STATUS, or dies of signal
// -STATUS.
#include "leaktrace.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void *volatile last_block;

__attribute__((noinline)) static void lose(size_t bytes)
{
    last_block = malloc(bytes); // NOLINT(clang-analyzer-unix.Malloc)
}

int main(int argc, char **argv)
{
    long steps = strtol(argv[1], NULL, 10), bytes = strtol(argv[2], NULL, 10);
    int status = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;
    for (long step = 0; step < steps; step++) {
        free(malloc(100));
        if (bytes > 0)
            lose((size_t)bytes);
        leaktrace_step();
    }
    puts("done");
    fflush(stdout);
    if (status < 0)
        raise(-status);
    return status;
}
