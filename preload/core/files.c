#include "preload/core/files.h"

#include "preload/core/settings.h"
#include "preload/core/sys.h"
#include "schemas/trace_format.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <sys/utsname.h>

enum { SHORT_LIVED_SIZE = 64 * 1024 }; // no file of a short process is larger

struct identity identity;
static char stem[128];
static bool made_directory; // one that was there may be the user's checkout, which git must not ignore
static char left_directory[PATH_MAX];
static char path_buffer[PATH_MAX]; // under the log's lock; too big for a small stack

static uint64_t machine_identity(void)
{
    char text[64] = {0};
    sys_read_file("/proc/sys/kernel/random/boot_id", text, sizeof text);
    uint64_t hash = hash_bytes(0, text, strlen(text));
    long length = SYS(SYS_readlinkat, AT_FDCWD, "/proc/self/ns/pid", text, sizeof text);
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

static void add_host(struct text *text)
{
    char *host = text->start + text->length;
    text_add(text, identity.host);
    for (char *c = host; *c; c++)
        if (!(*c >= '0' && *c <= '9') && !((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z'))
            *c = '_';
}

static void add_stem(struct text *text, long pid, uint64_t process, uint32_t image)
{
    add_host(text);
    text_add(text, "-");
    text_add_number(text, pid, 10);
    text_add(text, "-");
    text_add_number(text, process, 16);
    text_add(text, "-");
    text_add_number(text, image, 10);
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

void files_host_path(struct text *path, const char *suffix)
{
    files_shared_path(path, "");
    add_host(path);
    text_add(path, suffix);
}

bool files_is_own(const char *path)
{
    return text_starts_with(text_file_name(path), stem);
}

void files_add_working_directory(struct text *path)
{
    if (left_directory[0]) {
        text_add(path, left_directory);
        return;
    }
    long length = SYS(SYS_getcwd, path->start + path->length, path->capacity - path->length);
    path->length += length > 0 ? (size_t)length - 1 : 0;
}

void files_leave_working_directory(void)
{
    SYS(SYS_getcwd, left_directory, sizeof left_directory);
    if (settings.directory[0] == '/')
        SYS(SYS_chdir, "/");
}

static const char *own_path(const char *suffix)
{
    struct text path = TEXT_IN(path_buffer);
    files_own_path(&path, suffix);
    return path_buffer;
}

static void write_ignore_file(void)
{
    struct text path = TEXT_IN(path_buffer);
    files_shared_path(&path, IGNORE_FILE);
    if (!files_size_allowed(sizeof IGNORE_EVERYTHING))
        return;
    int fd = sys_open(path_buffer, O_WRONLY | O_CREAT | O_EXCL);
    if (fd < 0)
        return;
    SYS(SYS_write, fd, IGNORE_EVERYTHING, strlen(IGNORE_EVERYTHING));
    SYS(SYS_close, fd);
}

static void make_directories(void)
{
    struct text path = TEXT_IN(path_buffer);
    files_shared_path(&path, "");
    for (char *slash = path_buffer; (slash = strchr(slash + 1, '/'));) {
        if (slash[-1] == '/')
            continue;
        *slash = 0;
        made_directory = !SYS(SYS_mkdirat, AT_FDCWD, path_buffer, 0700);
        *slash = '/';
    }
}

// An image cannot remove its own ring before exec, which may fail.
static void remove_ring_if_compacted(void)
{
    struct file_header header = {0};
    sys_read_file(own_path(LOG_SUFFIX), (char *)&header, sizeof header);
    if (!memcmp(header.magic, LOG_MAGIC, sizeof header.magic) && header.ending & ENDING_COMPACTED) {
        SYS(SYS_truncate, path_buffer, sealed_value(header.length));
        sys_unlink(own_path(RING_SUFFIX));
    }
}

static void identify(bool forked)
{
    struct utsname system = {0};
    SYS(SYS_uname, &system);
    memcpy(identity.host, system.nodename, sizeof identity.host - 1);
    uint64_t machine = machine_identity();
    // A forked child's parent may be gone already, or lie outside its pid namespace.
    identity.parent_pid = forked ? identity.pid : SYS(SYS_getppid);
    identity.parent = forked ? identity.own : process_identity(machine, identity.parent_pid);
    identity.pid = SYS(SYS_getpid);
    identity.own = process_identity(machine, identity.pid);
}

int files_create_log(bool forked)
{
    identify(forked);
    for (identity.image = 0;; identity.image++) {
        struct text name = TEXT_IN(stem);
        add_stem(&name, identity.pid, identity.own, identity.image);
        if (sys_exists(own_path(LOG_SUFFIX))) {
            remove_ring_if_compacted();
            continue;
        }
        int fd = sys_open(own_path(PARTIAL_SUFFIX), O_RDWR | O_CREAT | O_EXCL);
        if (fd == -ENOENT) {
            make_directories();
            fd = sys_open(own_path(PARTIAL_SUFFIX), O_RDWR | O_CREAT | O_EXCL);
        }
        if (fd != -EEXIST)
            return fd;
    }
}

long files_publish_log(void)
{
    static char buffer[PATH_MAX];
    struct text published = TEXT_IN(buffer);
    files_own_path(&published, LOG_SUFFIX);
    long result = sys_rename(own_path(PARTIAL_SUFFIX), buffer);
    if (made_directory) // only now, so that the log gets the last room on a full disk
        write_ignore_file();
    made_directory = false;
    return result;
}

void files_remove_log(void)
{
    sys_unlink(own_path(LOG_SUFFIX));
}

int files_open_log(void)
{
    return sys_open(own_path(LOG_SUFFIX), O_RDWR | O_NOFOLLOW);
}

static int open_latest_log(long pid, uint64_t process)
{
    int latest = -ENOENT;
    for (uint32_t image = 0;; image++) {
        struct text path = TEXT_IN(path_buffer);
        files_shared_path(&path, "");
        add_stem(&path, pid, process, image);
        text_add(&path, LOG_SUFFIX);
        int fd = sys_open(path_buffer, O_RDWR | O_NOFOLLOW);
        if (fd < 0)
            return latest;
        SYS(SYS_close, latest);
        latest = fd;
    }
}

int files_open_parents_log(void)
{
    return open_latest_log(identity.parent_pid, identity.parent);
}

bool files_is_traced(long pid)
{
    int fd = open_latest_log(pid, process_identity(machine_identity(), pid));
    bool locked =
        fd >= 0 && SYS(SYS_flock, fd, LOCK_SH | LOCK_NB); // where there are no locks, the log must do
    SYS(SYS_close, fd);
    return locked;
}

bool files_size_allowed(int64_t size)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(SYS_getrlimit, RLIMIT_FSIZE, &limit);
    return (rlim_t)size <= limit.rlim_cur;
}

static long write_zeros(int fd, int64_t start, int64_t end)
{
    // One page, many times over: each page of a longer buffer would fault.
    static _Alignas(SMALL_PAGE) char zeros[SMALL_PAGE];
    struct iovec parts[SHORT_LIVED_SIZE / SMALL_PAGE];
    for (long written = 0; start < end; start += written) {
        size_t count = 0;
        for (int64_t at = start; at < end && count < COUNT_OF(parts); at += SMALL_PAGE)
            parts[count++] = (struct iovec){zeros, end - at < SMALL_PAGE ? end - at : SMALL_PAGE};
        written = SYS(SYS_pwritev, fd, parts, count, start, 0);
        if (written <= 0)
            return written ? written : -ENOSPC;
    }
    return 0;
}

// On ext4 a write reserves blocks without choosing them, so a short process has none to give back. That takes
// milliseconds where the disk is told of each block that is freed.
static bool is_cheaper_to_write(int fd, int64_t end)
{
    struct statfs system = {0};
    return end <= SHORT_LIVED_SIZE && !SYS(SYS_fstatfs, fd, &system) && system.f_type == EXT4_SUPER_MAGIC;
}

static long reserve(int fd, int64_t start, int64_t end)
{
    long result = is_cheaper_to_write(fd, end) ? -EOPNOTSUPP : -EINTR;
    while (result == -EINTR)
        result = SYS(SYS_fallocate, fd, 0, start, end - start);
    return result == -EOPNOTSUPP ? write_zeros(fd, start, end) : result;
}

long files_extend_and_map(const char *suffix, int64_t start, int64_t old_end, int64_t end)
{
    if (!files_size_allowed(end))
        return -EFBIG;
    int fd = sys_open(own_path(suffix), O_RDWR | O_NOFOLLOW | (old_end ? 0 : O_CREAT));
    if (fd < 0)
        return fd;
    long result = reserve(fd, old_end, end);
    int64_t lead = start % PAGE; // the layout of a file is the same for all sizes of page
    start -= lead;
    if (!result)
        result = SYS(SYS_mmap, 0, end - start, PROT_READ | PROT_WRITE, MAP_SHARED, fd, start);
    if (result > 0) // a fault would otherwise read ahead through the whole empty reservation
        SYS(SYS_madvise, result, end - start, MADV_RANDOM);
    SYS(SYS_close, fd);
    return result > 0 ? result + lead : result;
}
