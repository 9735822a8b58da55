#include "analyzer/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int file_open(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return -1;
    errno = EINVAL;
    return S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

struct bytes file_read(struct pool *pool, const char *path, size_t most)
{
    int fd = file_open(path);
    if (fd < 0)
        return (struct bytes){0};
    off_t end = lseek(fd, 0, SEEK_END);
    size_t wanted = end < 0 ? 0 : (size_t)end < most ? (size_t)end : most;
    uint8_t *start = pool_alloc(pool, wanted + 1, 1);
    size_t size = 0;
    for (ssize_t more = 0; size < wanted && (more = pread(fd, start + size, wanted - size, (off_t)size)) > 0;)
        size += more;
    close(fd);
    return (struct bytes){start, size};
}

bool file_is_locked(const char *path)
{
    int fd = file_open(path);
    bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
    if (fd >= 0)
        close(fd);
    return locked;
}
