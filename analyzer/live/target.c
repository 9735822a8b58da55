#include "analyzer/live/target.h"

#include "analyzer/base/text.h"
#include "schemas/trace_format.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char RESTART[] = "Start it with `leaktrace run --` instead";

enum { FLAG_EXITING = 0x4, FLAG_KERNEL_THREAD = 0x200000 };

bool target_fail(char *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error, TARGET_ERROR_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

// Files under /proc say that they are empty, so they are read to their end.
const char *target_read_file(struct pool *pool, const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = file ? getdelim(&text, &capacity, '\0', file) : -1;
    const char *copy = length > 0 ? pool_copy(pool, text, (size_t)length) : "";
    free(text);
    if (file)
        fclose(file);
    return copy;
}

const char *target_read(struct pool *pool, int pid, const char *name)
{
    return target_read_file(pool, pool_format(pool, "/proc/%d/%s", pid, name));
}

const char *target_field(const char *text, const char *key)
{
    while (text && !starts_with(text, key))
        text = (text = strchr(text, '\n')) ? text + 1 : NULL;
    return text ? text + strlen(key) + strspn(text + strlen(key), " \t") : "";
}

static long number_in(const char *text, const char *key)
{
    return strtol(target_field(text, key), NULL, 10);
}

// "start-end rwxp offset device inode path"
mappings target_mappings(struct pool *pool, int pid)
{
    mappings all = {0};
    for (const char *at = target_read(pool, pid, "maps"), *end; (end = strchr(at, '\n')); at = end + 1) {
        char *rest;
        struct mapping mapping = {.start = strtoull(at, &rest, 16)};
        mapping.end = strtoull(rest + 1, &rest, 16);
        mapping.offset = strtoull(rest + strlen(" rwxp "), &rest, 16);
        for (int field = 0; field < 2; field++)
            rest += 1 + strcspn(rest + 1, " \n");
        rest += strspn(rest, " ");
        mapping.path = pool_copy(pool, rest, (size_t)(end - rest));
        LIST_ADD(pool, all, mapping);
    }
    return all;
}

const struct mapping *mapping_at(const mappings *all, uint64_t address)
{
    for (size_t i = 0; i < all->count; i++)
        if (address >= all->items[i].start && address < all->items[i].end)
            return &all->items[i];
    return NULL;
}

// A child also has its parent's log mapped. A log's name ends in -PID-IDENTITY-IMAGE.
const char *target_log(struct pool *pool, int pid)
{
    mappings all = target_mappings(pool, pid);
    for (size_t i = 0; i < all.count; i++)
        if (ends_with(all.items[i].path, LOG_SUFFIX) &&
            starts_with(strchr(file_name_of(all.items[i].path), '-'), pool_format(pool, "-%d-", pid)))
            return all.items[i].path;
    return NULL;
}

static bool is_same_file(const char *first, const char *second)
{
    struct stat one, other;
    return !stat(first, &one) && !stat(second, &other) && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

bool target_sees(int pid, const char *path)
{
    struct pool pool = {0};
    bool sees = is_same_file(path, pool_format(&pool, "/proc/%d/root%s", pid, path));
    pool_release(&pool);
    return sees;
}

int64_t target_statistic(int pid, enum statistic which)
{
    enum { NAME = 2 };
    struct pool pool = {0};
    const char *at = strrchr(target_read(&pool, pid, "stat"), ')');
    at = starts_with(at, ") Z") || starts_with(at, ") X") ? NULL : at;
    for (unsigned field = NAME; at && field < which; field++)
        at = strchr(at + 1, ' ');
    int64_t value = at ? strtoll(at, NULL, 10) : -1;
    pool_release(&pool);
    return value;
}

bool target_has_ended(int pid)
{
    int64_t flags = target_statistic(pid, STATISTIC_FLAGS);
    return flags < 0 || flags & FLAG_EXITING;
}

// Reading an address that is not mapped is an error. Reading an address space that is gone gives nothing.
bool target_is_gone(int pid, int memory, char *error)
{
    bool is_replaced = memory >= 0 && !pread(memory, &(char){0}, 1, 0);
    if (target_has_ended(pid))
        return !target_fail(error, "process %d ended before the tracer could start in it", pid);
    return is_replaced &&
           !target_fail(error, "process %d called exec before the tracer could start in it. Try again", pid);
}

int64_t target_ticks(int pid)
{
    int64_t user = target_statistic(pid, STATISTIC_USER_TICKS);
    int64_t system = target_statistic(pid, STATISTIC_SYSTEM_TICKS);
    return user < 0 || system < 0 ? -1 : user + system;
}

static bool explain_refusal(struct pool *pool, int pid, char *error)
{
    enum { PTRACE_CAPABILITY = 19, NO_ATTACHING = 3 };
    const char *status = target_read(pool, pid, "status");
    const char *own = target_read(pool, getpid(), "status");
    bool is_capable = strtoull(target_field(own, "CapEff:"), NULL, 16) >> PTRACE_CAPABILITY & 1;
    long scope = strtol(target_read_file(pool, "/proc/sys/kernel/yama/ptrace_scope"), NULL, 10);
    if (number_in(status, "TracerPid:"))
        return target_fail(error, "process %d is being debugged by process %ld. End that first", pid,
                           number_in(status, "TracerPid:"));
    if (scope == NO_ATTACHING)
        return target_fail(error, "this system forbids ptrace (kernel.yama.ptrace_scope is 3). %s", RESTART);
    const char *remedy = geteuid() ? "Run leaktrace with sudo; in a container, add the SYS_PTRACE capability"
                                   : "In a container, add the SYS_PTRACE capability";
    if (!is_capable && number_in(status, "Uid:") != (long)geteuid())
        return target_fail(error,
                           "no permission for process %d, which belongs to user %ld. Run leaktrace as that "
                           "user, or %s",
                           pid, number_in(status, "Uid:"),
                           geteuid() ? "with sudo" : "add the SYS_PTRACE capability");
    if (!is_capable && scope > 0)
        return target_fail(error, "no permission for process %d, as kernel.yama.ptrace_scope is %ld. %s", pid,
                           scope, remedy);
    if (is_capable)
        return target_fail(error,
                           "no permission for process %d in spite of the SYS_PTRACE capability: a security "
                           "policy or a user namespace forbids ptrace. %s",
                           pid, RESTART);
    return target_fail(error, "no permission for process %d: the system refused ptrace. %s", pid, remedy);
}

bool target_explain_refusal(int pid, char *error)
{
    struct pool pool = {0};
    explain_refusal(&pool, pid, error);
    pool_release(&pool);
    return false;
}

static bool check(struct pool *pool, int pid, char *error)
{
    enum { SECCOMP_STRICT = 1 };
    const char *status = target_read(pool, pid, "status");
    const char *own = target_read(pool, getpid(), "status");
    if (target_has_ended(pid))
        return false;
    if (target_statistic(pid, STATISTIC_FLAGS) & FLAG_KERNEL_THREAD)
        return target_fail(error, "%d is a thread of the kernel", pid);
    if (number_in(status, "Tgid:") != pid)
        return target_fail(error, "%d is a thread. Its process is %ld", pid, number_in(status, "Tgid:"));
    if (*target_field(status, "State:") == 'T')
        return target_fail(error, "process %d is stopped. Let it go on first, with `kill -CONT %d`", pid,
                           pid);
    if (number_in(status, "TracerPid:") ||
        (access(pool_format(pool, "/proc/%d/root/", pid), F_OK) && errno == EACCES))
        return explain_refusal(pool, pid, error);
    if (!access("/proc/self/ns/pid", F_OK) &&
        !is_same_file("/proc/self/ns/pid", pool_format(pool, "/proc/%d/ns/pid", pid)))
        return target_fail(
            error,
            "process %d is in another container. Run leaktrace in there, with `docker exec` or "
            "`kubectl exec`",
            pid);
    // A filter may kill the process for a call that it does not expect. Those that we run under too allow
    // ours.
    if (number_in(status, "Seccomp:") == SECCOMP_STRICT ||
        number_in(status, "Seccomp:") > number_in(own, "Seccomp:") ||
        number_in(status, "Seccomp_filters:") > number_in(own, "Seccomp_filters:"))
        return target_fail(error,
                           "process %d has a seccomp filter of its own, which might kill it for the tracer's "
                           "system calls. %s",
                           pid, RESTART);
    if (starts_with(target_field(status, "x86_Thread_features:"), "shstk"))
        return target_fail(error, "process %d has a shadow stack, which forbids a call from outside. %s", pid,
                           RESTART);
    return true;
}

bool target_check(int pid, char *error)
{
    struct pool pool = {0};
    bool fit = check(&pool, pid, error);
    pool_release(&pool);
    if (!fit &&
        target_has_ended(pid)) // /proc shows less and less of one that exits, which fails the other checks
        return target_fail(error,
                           "there is no running process %d. `ps -ef` lists them; in a container, pids differ "
                           "from the host's",
                           pid);
    return fit;
}
