#include "analyzer/cli/stopwatch.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stddef.h>
#include <sys/file.h>
#include <sys/time.h>
#include <time.h>

static volatile sig_atomic_t stopped, locked = -1;

double stopwatch_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void stopwatch_sleep(double seconds)
{
    if (!stopped && seconds > 0)
        nanosleep(&(struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}, NULL);
}

static void note_interrupt(int number)
{
    int saved_errno = errno;
    stopped |= number != SIGALRM;
    if (locked >= 0)
        flock(locked, LOCK_UN);
    errno = saved_errno;
}

void stopwatch_unlock_at_end(int descriptor, double seconds)
{
    locked = descriptor;
    struct itimerval timer = {0};
    if (descriptor >= 0 && seconds < INT_MAX)
        timer.it_value = (struct timeval){(time_t)seconds, (long)fmax(fmod(seconds, 1) * 1e6, 1)};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &timer, NULL);
}

// One that is ignored, as under nohup, stays so.
static void handle_interrupts(void (*handler)(int))
{
    static const int INTERRUPTS[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof INTERRUPTS / sizeof *INTERRUPTS; i++) {
        struct sigaction old;
        if (!sigaction(INTERRUPTS[i], NULL, &old) && old.sa_handler != SIG_IGN)
            sigaction(INTERRUPTS[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART},
                      NULL);
    }
}

void stopwatch_catch_interrupts(void)
{
    stopped = false;
    handle_interrupts(note_interrupt);
}

void stopwatch_release_interrupts(void)
{
    handle_interrupts(SIG_DFL);
}

bool stopwatch_was_stopped(void)
{
    return stopped;
}
