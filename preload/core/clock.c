#include "preload/core/clock.h"

#include "preload/core/symbols.h"

static int (*kernel_clock)(clockid_t, struct timespec *);

void clock_start(void)
{
    const struct link_map *vdso = object_named("linux-vdso.so");
    kernel_clock = vdso ? symbol_in(vdso, "__vdso_clock_gettime") : NULL;
}

int64_t clock_read(clockid_t clock)
{
    struct timespec time = {0};
    if (kernel_clock)
        kernel_clock(clock, &time);
    else
        SYS(SYS_clock_gettime, clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}
