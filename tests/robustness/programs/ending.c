// Usage: ending HOW. Leaks for 60 steps, and 7 more blocks that no sample has seen, and then ends.
#include "leaktrace.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *hoard;

__attribute__((noinline)) static void planted_leak(void)
{
    void **block = malloc(100000);
    *block = hoard;
    hoard = block;
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    for (int i = 0; i < 67; i++) {
        planted_leak();
        if (i < 60)
            leaktrace_step();
    }
    if (!strcmp(how, "kill"))
        raise(SIGKILL);
    if (!strcmp(how, "segfault"))
        *(volatile char *)"read-only" = 0;
    if (!strcmp(how, "abort"))
        abort();
    if (!strcmp(how, "_exit"))
        _exit(3);
    if (!strcmp(how, "quick_exit"))
        quick_exit(3);
    if (!strcmp(how, "daemon"))
        return daemon(1, 1);
    if (!strcmp(how, "exec"))
        execlp("true", "true", NULL);
    if (!strcmp(how, "failed_exec") && execl("/", "/", NULL))
        raise(SIGKILL);
    if (!strcmp(how, "wait")) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    return 3;
}
