// A library's fork handlers, registered before the tracer's, run while the tracer's own lock is held.
#include "leaktrace.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t forking, snapshot_over;

static void *snapshot_during_fork(void *unused)
{
    sem_wait(&forking);
    leaktrace_snapshot("on another thread");
    sem_post(&snapshot_over);
    return unused;
}

static void prepare(void)
{
    leaktrace_snapshot("in a handler");
    sem_post(&forking);
    sem_wait(&snapshot_over);
}

static void register_first(void)
{
    pthread_atfork(prepare, NULL, NULL);
}
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = register_first;

int main(void)
{
    sem_init(&forking, 0, 0);
    sem_init(&snapshot_over, 0, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, snapshot_during_fork, NULL);
    if (!fork())
        _exit(0);
    wait(NULL);
    pthread_join(thread, NULL);
    leaktrace_snapshot("afterwards");
    puts("ok");
    return 0;
}
