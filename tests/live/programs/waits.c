// Usage: waits KIND SECONDS. Waits once in that way, and prints the result, errno and the seconds that it
// took.
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { EPOLL_PWAIT2 = 441 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int semaphores = -1;

static void end(int signal)
{
    semctl(semaphores, 0, IPC_RMID);
    _exit(signal ? 1 : 0);
}

static long wait_on_socket(time_t seconds)
{
    int ends[2] = {0};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){seconds, 0}, sizeof(struct timeval));
    return recv(ends[0], &(char){0}, 1, 0);
}

static long wait_as(const char *kind, const struct timespec *time)
{
    int poller = epoll_create1(0), milliseconds = (int)time->tv_sec * 1000;
    struct epoll_event event;
    sigset_t set;
    sigemptyset(&set);
    if (!strcmp(kind, "epoll_wait"))
        return epoll_wait(poller, &event, 1, milliseconds);
    if (!strcmp(kind, "epoll_pwait"))
        return epoll_pwait(poller, &event, 1, milliseconds, &set);
    if (!strcmp(kind, "epoll_pwait2"))
        return syscall(EPOLL_PWAIT2, poller, &event, 1, time, NULL, 0);
    if (!strcmp(kind, "sigtimedwait"))
        return sigtimedwait(&set, NULL, time);
    if (!strcmp(kind, "semtimedop"))
        return semtimedop(semaphores = semget(IPC_PRIVATE, 1, 0600), &(struct sembuf){0, -1, 0}, 1, time);
    if (!strcmp(kind, "poll"))
        return poll(NULL, 0, milliseconds);
    if (!strcmp(kind, "ppoll"))
        return ppoll(NULL, 0, time, NULL);
    if (!strcmp(kind, "select"))
        return select(0, NULL, NULL, NULL, &(struct timeval){time->tv_sec, 0});
    if (!strcmp(kind, "nanosleep"))
        return nanosleep(time, NULL);
    return wait_on_socket(time->tv_sec);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    struct timespec time = {strtol(argv[2], NULL, 10), 0};
    signal(SIGTERM, end);
    puts("ready");
    fflush(stdout);
    double began = now();
    long result = wait_as(argv[1], &time);
    printf("%ld %d %.3f\n", result, result ? errno : 0, now() - began);
    fflush(stdout);
    end(0);
}
