// The calls that open and close descriptors. One that is closed in another way is noticed later.
#include "preload/core/symbols.h"
#include "preload/record/event.h"
#include "preload/record/handles.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,clang-analyzer-valist.*)
#define OPENS(name, parameters, ...)                                                                         \
    EXPORT int name parameters                                                                               \
    {                                                                                                        \
        int fd = NEXT(name)(__VA_ARGS__);                                                                    \
        handles_note_open(fd, CALLER);                                                                       \
        return fd;                                                                                           \
    }

#define OPENS_PAIR(name, parameters, ...)                                                                    \
    EXPORT int name parameters                                                                               \
    {                                                                                                        \
        int result = NEXT(name)(__VA_ARGS__);                                                                \
        for (int i = 0; !result && i < 2; i++)                                                               \
            handles_note_open(pair[i], CALLER);                                                              \
        return result;                                                                                       \
    }

#define OPENS_WITH_MODE(name, parameters, ...)                                                               \
    EXPORT int name parameters                                                                               \
    {                                                                                                        \
        va_list rest;                                                                                        \
        va_start(rest, flags);                                                                               \
        mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;        \
        va_end(rest);                                                                                        \
        int fd = NEXT(name)(__VA_ARGS__, flags, mode);                                                       \
        handles_note_open(fd, CALLER);                                                                       \
        return fd;                                                                                           \
    }

// As libc does, this passes on one word whatever the command takes.
#define CONTROLS(name)                                                                                       \
    EXPORT int name(int fd, int command, ...)                                                                \
    {                                                                                                        \
        va_list rest;                                                                                        \
        va_start(rest, command);                                                                             \
        void *argument = va_arg(rest, void *);                                                               \
        va_end(rest);                                                                                        \
        int result = NEXT(name)(fd, command, argument);                                                      \
        if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)                                                \
            handles_note_open(result, CALLER);                                                               \
        return result;                                                                                       \
    }

#define OPENS_STREAM(name)                                                                                   \
    EXPORT FILE *name(const char *path, const char *mode)                                                    \
    {                                                                                                        \
        FILE *stream = NEXT(name)(path, mode);                                                               \
        handles_note_open(descriptor_of(stream), CALLER);                                                    \
        return stream;                                                                                       \
    }

static int descriptor_of(FILE *stream)
{
    int saved_errno = errno;
    int fd = stream ? fileno(stream) : -1;
    errno = saved_errno;
    return fd;
}

// What _FORTIFY_SOURCE calls.
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);

OPENS_WITH_MODE(open, (const char *path, int flags, ...), path)
OPENS_WITH_MODE(open64, (const char *path, int flags, ...), path)
OPENS_WITH_MODE(openat, (int folder, const char *path, int flags, ...), folder, path)
OPENS_WITH_MODE(openat64, (int folder, const char *path, int flags, ...), folder, path)
OPENS(__open_2, (const char *path, int flags), path, flags)
OPENS(__open64_2, (const char *path, int flags), path, flags)
OPENS(dup, (int old), old)
OPENS(socket, (int domain, int type, int protocol), domain, type, protocol)
OPENS(accept, (int server, __SOCKADDR_ARG peer, socklen_t *size), server, peer, size)
OPENS(accept4, (int server, __SOCKADDR_ARG peer, socklen_t *size, int flags), server, peer, size, flags)
OPENS(epoll_create1, (int flags), flags)
OPENS(eventfd, (unsigned count, int flags), count, flags)
OPENS(inotify_init, (void))
OPENS(inotify_init1, (int flags), flags)
OPENS(memfd_create, (const char *name, unsigned flags), name, flags)
OPENS_PAIR(pipe, (int pair[2]), pair)
OPENS_PAIR(pipe2, (int pair[2], int flags), pair, flags)
OPENS_PAIR(socketpair, (int domain, int type, int protocol, int pair[2]), domain, type, protocol, pair)
CONTROLS(fcntl)
CONTROLS(fcntl64)
OPENS_STREAM(fopen)
OPENS_STREAM(fopen64)

// Before glibc 2.34 it is in a library that may not be loaded.
EXPORT int shm_open(const char *name, int flags, mode_t mode)
{
    if (!NEXT(shm_open)) {
        errno = ENOSYS;
        return -1;
    }
    int fd = NEXT(shm_open)(name, flags, mode);
    handles_note_open(fd, CALLER);
    return fd;
}
// NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,clang-analyzer-valist.*)

EXPORT int close(int fd)
{
    handles_note_close(fd);
    return NEXT(close)(fd);
}

EXPORT int fclose(FILE *stream)
{
    handles_note_close(descriptor_of(stream));
    return NEXT(fclose)(stream);
}
