// Closes every descriptor above 2 as daemons do, reuses the numbers for its own file, and checks nobody
// writes there.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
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
    struct rlimit limit;
    struct stat first, info;
    CHECK(!getrlimit(RLIMIT_NOFILE, &limit));
    int end = limit.rlim_cur < 1040 ? (int)limit.rlim_cur - 16 : 1024;
    CHECK(dup2(STDERR_FILENO, end) == end); // grow the table now, so the refill below is quick
    churn(1000);
    usleep(25000);
    closefrom(3);

    int own = memfd_create("data", 0);
    CHECK(own >= 0 && !fstat(own, &first));
    for (int fd = own + 1; fd < end; fd++)
        CHECK(dup2(own, fd) == fd);
    churn(200000);
    usleep(50000);
    for (int fd = own; fd < end; fd++) {
        CHECK(!fstat(fd, &info) && info.st_ino == first.st_ino);
        CHECK(info.st_size == 0);
    }
    planted_leak();
    puts("ok");
    return 0;
}
