// Usage: awkward HABIT. Prints what it observes, which must be the same with and without the tracer.
#include "leaktrace.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

void *hoard[7];
static atomic_int stop, signals_seen;

__attribute__((noinline)) static void planted_leak(void)
{
    for (int i = 0; i < 7; i++)
        hoard[i] = malloc(123457);
}

static void *churn(void *unused)
{
    do
        free(malloc(300));
    while (!stop);
    return unused;
}

static void count_signal(int signal)
{
    (void)signal;
    signals_seen++;
}

static int status_of(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static void children(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, churn, NULL);
    char *command[] = {"sh", "-c", "exit 5", NULL};
    for (int round = 0; round < 5; round++) {
        leaktrace_snapshot("");
        pid_t child = fork();
        if (!child)
            _exit(malloc(10) ? 4 : 1);
        printf("fork %d\n", status_of(child));
        if (!(child = vfork())) {
            execvp(round % 2 ? command[0] : "/", command);
            _exit(6);
        }
        printf("vfork %d\n", status_of(child));
        posix_spawnp(&child, command[0], NULL, NULL, command, environ);
        printf("spawn %d\n", status_of(child));
        printf("system %d\n", system("kill -TERM $$"));
    }
    stop = 1;
    pthread_join(thread, NULL);
}

// A snapshot is made by a child, which the program must not meet.
static void snapshots(void)
{
    signal(SIGCHLD, count_signal);
    int ends[2];
    if (pipe(ends))
        abort();
    errno = EDOM;
    for (int i = 0; i < 6; i++)
        leaktrace_snapshot("");
    printf("errno %d\n", errno);
    printf("wait %d\n", wait(NULL));
    close(ends[1]);
    printf("read %zd\n", read(ends[0], &(char){0}, 1));
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d\n", fd);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal < 32; signal++) {
        struct sigaction action;
        sigaction(signal, NULL, &action);
        printf("%d%d ", sigismember(&blocked, signal), action.sa_handler == SIG_DFL);
    }
    printf("signals %d\n", signals_seen);
}

// The block comes from a cache of the thread's, in a size that nothing else uses, so the allocator copes.
static void allocate_in_handler(int signal)
{
    free(malloc(900));
    count_signal(signal);
}

static void handlers(void)
{
    free(malloc(900));
    free(malloc(40));
    signal(SIGALRM, allocate_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (signals_seen < 500)
        free(malloc(40));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static pthread_key_t key;

// Sets its key again, so that it also runs in the last round of destructors.
static void allocate_in_destructor(void *round)
{
    free(malloc(500));
    pthread_setspecific(key, round);
}

static void *set_key(void *unused)
{
    pthread_setspecific(key, &key);
    leaktrace_step();
    return unused;
}

static void destructors(void)
{
    pthread_key_create(&key, allocate_in_destructor);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 32768);
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        if (pthread_create(&thread, &small, set_key, NULL) || pthread_join(thread, NULL))
            abort();
    }
}

static void on_fiber(void)
{
    free(malloc(1 << 20));
    leaktrace_snapshot("");
}

static void fibers(void)
{
    ucontext_t home;
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = malloc(32768), .ss_size = 32768};
    fiber.uc_link = &home;
    makecontext(&fiber, on_fiber, 0);
    swapcontext(&home, &fiber);
    free(fiber.uc_stack.ss_sp);
}

static void libraries(void)
{
    for (int i = 0; i < 10; i++) {
        void *library = dlopen("libstdc++.so.6", RTLD_NOW);
        printf("%d ", library && !dlclose(library));
    }
    void *missing = dlopen("libmissing.so", RTLD_NOW);
    printf("%p %s\n", missing, dlerror());
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {{"children", children},       {"snapshots", snapshots}, {"handlers", handlers},
                  {"destructors", destructors}, {"fibers", fibers},       {"libraries", libraries}};
    for (int argument = 1; argument < argc; argument++)
        for (size_t i = 0; i < sizeof habits / sizeof *habits; i++)
            if (!strcmp(argv[argument], habits[i].name)) {
                habits[i].run();
                printf("%s done\n", habits[i].name);
            }
    planted_leak();
    return 9;
}
