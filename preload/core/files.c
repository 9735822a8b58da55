#include "preload/core/files.h"

#include "preload/core/memory.h"
#include "preload/core/settings.h"
#include "preload/core/sys.h"
#include "schemas/trace_format.h"

#include <dirent.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>

struct identity identity;
static char stem[128];
static char path_buffer[PATH_MAX]; // under the log's lock; too big for a small stack

static uint64_t machine_identity(void)
{
    char text[64];
    sys_read_file("/proc/sys/kernel/random/boot_id", text, sizeof text);
    uint64_t hash = hash_bytes(0, text, strlen(text));
    long length = SYS(SYS_readlink, "/proc/self/ns/pid", text, sizeof text);
    return hash_bytes(hash, text, length > 0 ? length : 0);
}

static uint64_t process_identity(uint64_t machine, long pid)
{
    enum { SPACES_BEFORE_START_TIME = 20 };
    char name[32];
    char status[512];
    struct text path = TEXT_IN(name);
    text_add(&path, "/proc/");
    text_add_number(&path, pid, 10);
    text_add(&path, "/stat");
    sys_read_file(name, status, sizeof status);
    const char *at = strrchr(status, ')');
    for (int field = 0; at && field < SPACES_BEFORE_START_TIME; field++)
        at = strchr(at + 1, ' ');
    return hash_mix(hash_mix(machine, pid), at ? text_number_after(at, " ") : 0) >> 16;
}

static void name_stem(void)
{
    struct text text = TEXT_IN(stem);
    text_add(&text, identity.host);
    for (char *c = stem; *c; c++)
        if (!(*c >= '0' && *c <= '9') && !((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z'))
            *c = '_';
    text_add(&text, "-");
    text_add_number(&text, SYS(SYS_getpid), 10);
    text_add(&text, "-");
    text_add_number(&text, identity.own, 16);
    text_add(&text, "-");
    text_add_number(&text, identity.image, 10);
}

void files_shared_path(struct text *path, const char *name)
{
    text_add(path, settings.directory);
    text_add(path, "/");
    text_add(path, name);
}

void files_own_path(struct text *path, const char *suffix)
{
    files_shared_path(path, stem);
    text_add(path, suffix);
}

static const char *own_path(const char *suffix)
{
    struct text path = TEXT_IN(path_buffer);
    files_own_path(&path, suffix);
    return path_buffer;
}

static void make_directories(void)
{
    struct text path = TEXT_IN(path_buffer);
    files_shared_path(&path, "");
    for (char *slash = path_buffer; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        SYS(SYS_mkdir, path_buffer, 0700);
        *slash = '/';
    }
}

// An image cannot remove its own ring before exec, which may fail.
static void remove_ring_if_compacted(void)
{
    struct file_header header = {0};
    sys_read_file(own_path(LOG_SUFFIX), (char *)&header, sizeof header);
    if (header.ending & ENDING_COMPACTED) {
        SYS(SYS_truncate, path_buffer, sealed_value(header.length));
        SYS(SYS_unlink, own_path(RING_SUFFIX));
    }
}

int files_create_log(void)
{
    struct utsname system = {0};
    SYS(SYS_uname, &system);
    memcpy(identity.host, system.nodename, sizeof identity.host - 1);
    uint64_t machine = machine_identity();
    identity.own = process_identity(machine, SYS(SYS_getpid));
    identity.parent = process_identity(machine, SYS(SYS_getppid));

    for (identity.image = 0;; identity.image++) {
        name_stem();
        int fd = sys_open(own_path(LOG_SUFFIX), O_RDWR | O_CREAT | O_EXCL);
        if (fd == -ENOENT) {
            make_directories();
            fd = sys_open(own_path(LOG_SUFFIX), O_RDWR | O_CREAT | O_EXCL);
        }
        if (fd != -EEXIST)
            return fd;
        remove_ring_if_compacted();
    }
}

bool files_size_allowed(int64_t size)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(SYS_getrlimit, RLIMIT_FSIZE, &limit);
    return (rlim_t)size <= limit.rlim_cur;
}

static long reserve(int fd, int64_t start, int64_t end)
{
    static const char zeros[PAGE];
    long result = 0;
    do
        result = SYS(SYS_fallocate, fd, 0, start, end - start);
    while (result == -EINTR);
    if (result != -EOPNOTSUPP)
        return result;
    for (; start < end; start += result)
        if ((result = SYS(SYS_pwrite64, fd, zeros, end - start < PAGE ? end - start : PAGE, start)) <= 0)
            return result ? result : -ENOSPC;
    return 0;
}

long files_extend_and_map(const char *suffix, int64_t start, int64_t old_end, int64_t end)
{
    if (!files_size_allowed(end))
        return -EFBIG;
    int fd = sys_open(own_path(suffix), O_RDWR | O_NOFOLLOW | (old_end ? 0 : O_CREAT));
    if (fd < 0)
        return fd;
    long result = reserve(fd, old_end, end);
    if (!result)
        result = SYS(SYS_mmap, 0, end - start, PROT_READ | PROT_WRITE, MAP_SHARED, fd, start);
    if (result > 0) // a fault would otherwise read ahead through the whole empty reservation
        SYS(SYS_madvise, result, end - start, MADV_RANDOM);
    SYS(SYS_close, fd);
    return result;
}

int64_t files_trace_size(void)
{
    enum { LISTING = 4 * PAGE };
    int64_t size = 0;
    int directory = sys_open(settings.directory, O_RDONLY | O_DIRECTORY);
    char *listing = memory_map(LISTING);
    for (long length = 0; listing && (length = SYS(SYS_getdents64, directory, listing, LISTING)) > 0;) {
        for (long at = 0; at < length; at += ((struct dirent64 *)(listing + at))->d_reclen) {
            const char *name = ((struct dirent64 *)(listing + at))->d_name;
            const char *suffix = strrchr(name, '.');
            struct stat status = {0};
            if (suffix && text_starts_with(suffix, ".lt") &&
                !SYS(SYS_newfstatat, directory, name, &status, AT_SYMLINK_NOFOLLOW))
                size += status.st_blocks * 512;
        }
    }
    memory_unmap(listing, LISTING);
    SYS(SYS_close, directory);
    return size;
}
