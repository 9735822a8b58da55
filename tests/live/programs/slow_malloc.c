// Preloaded, it makes every thread but the first linger in malloc. The loader calls that with its locks held,
// so a fork is sure to fall into the visiting thread's calls of the loader.
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size); // NOLINT(bugprone-reserved-identifier)

void *malloc(size_t size)
{
    if (syscall(SYS_gettid) != getpid())
        usleep(3000);
    return __libc_malloc(size);
}
