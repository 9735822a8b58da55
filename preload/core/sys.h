// Raw system calls. They leave errno alone, are no cancellation points and cannot be interposed.
// Each returns a negative error number on failure.
#pragma once

#include "arch/arch.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define RELEASE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
// The field of `type` that lies `offset` bytes into a foreign structure.
#define FIELD(type, base, offset) (*(type *)((uintptr_t)(base) + (offset)))

// The kernel's page, which on some processors is known only at run time; and the least that it can be.
#define PAGE ARCH_PAGE
enum { SMALL_PAGE = 4096 };

enum { MILLISECOND = 1000000, SECOND = 1000000000 };
#define MIB ((int64_t)1 << 20)

// For a long scan: the processor's own prefetching stops at the end of each page.
ALWAYS_INLINE void prefetch_next_page(const void *start, unsigned long length)
{
    enum { CACHE_LINE = 64 };
    for (unsigned long offset = 0; offset < length; offset += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)start + SMALL_PAGE + offset));
}

#define SYS_(number, a, b, c, d, e, f, ...)                                                                  \
    arch_system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYS(...) SYS_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline int sys_open(const char *path, int flags)
{
    return (int)SYS(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, 0600);
}

static inline long sys_unlink(const char *path)
{
    return SYS(SYS_unlinkat, AT_FDCWD, path);
}

static inline long sys_rename(const char *from, const char *to)
{
    return SYS(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
}

static inline long sys_stat(const char *path, struct stat *status)
{
    return SYS(SYS_newfstatat, AT_FDCWD, path, status);
}

static inline bool sys_exists(const char *path)
{
    return !SYS(SYS_faccessat, AT_FDCWD, path);
}

// Reads the start of a file as a string, and returns its length.
static inline long sys_read_file(const char *path, char *text, long capacity)
{
    int fd = sys_open(path, O_RDONLY);
    long length = fd < 0 ? fd : SYS(SYS_read, fd, text, capacity - 1);
    if (fd >= 0)
        SYS(SYS_close, fd);
    text[length > 0 ? length : 0] = 0;
    return length;
}

// Returns the mask to give back to sys_set_signal_mask.
static inline uint64_t sys_set_signal_mask(uint64_t mask)
{
    uint64_t old = 0;
    SYS(SYS_rt_sigprocmask, 2 /* SIG_SETMASK */, &mask, &old, sizeof mask);
    return old;
}

// Not nanosleep, which makes the kernel forget how to resume the wait that a visit has borrowed its thread
// from.
static inline void sys_sleep(long nanoseconds)
{
    struct timespec time = {nanoseconds / SECOND, nanoseconds % SECOND};
    SYS(SYS_ppoll, 0, 0, &time);
}

// Runs `function` on another stack, whose highest address is `top`.
void call_on_stack(void *argument, void (*function)(void *), void *top);
