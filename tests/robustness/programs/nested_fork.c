// A signal arrives while the tracer's fork handlers hold their lock, and its handler forks too.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void fork_and_wait(int unused)
{
    (void)unused;
    if (!fork())
        _exit(0);
    wait(NULL);
}

static void interrupt_once(void)
{
    static int forks;
    if (!forks++)
        raise(SIGUSR1);
}

static void register_first(void)
{
    pthread_atfork(interrupt_once, NULL, NULL);
}
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = register_first;

int main(void)
{
    signal(SIGUSR1, fork_and_wait);
    fork_and_wait(0);
    puts("ok");
    return 0;
}
