// Has an allocating child SIGKILLed, then leaves by _exit with no exit handlers (given any argument: by
// SIGKILL).
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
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

int main(int argc, char **argv)
{
    (void)argv;
    int status;
    pid_t pid = fork();
    if (pid == 0) {
        alarm(5);
        for (;;)
            churn(1000);
    }
    CHECK(pid > 0);
    usleep(20000);
    CHECK(!kill(pid, SIGKILL) && waitpid(pid, &status, 0) == pid && WIFSIGNALED(status));

    churn(1000);
    planted_leak();
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    if (argc > 1)
        raise(SIGKILL);
    _exit(0);
}
