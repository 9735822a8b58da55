#include "preload/record/children.h"

#include "preload/core/files.h"
#include "preload/core/log.h"
#include "preload/core/warn.h"

enum { MOST_WATCHED = 16 };

// Children share places by their pid; one that loses its place starts again.
static struct child {
    long pid;
    int64_t first_seen;
    bool settled;
} watched[MOST_WATCHED];

void children_start(void)
{
    memset(watched, 0, sizeof watched);
}

static void read_proc(const char *folder, long id, const char *name, char *text, long capacity)
{
    char buffer[64];
    struct text path = TEXT_IN(buffer);
    text_add(&path, folder);
    text_add_number(&path, id, 10);
    text_add(&path, name);
    sys_read_file(buffer, text, capacity);
}

bool child_is_running(long pid)
{
    char size[8];
    read_proc("/proc/", pid, "/statm", size, sizeof size);
    return *size > '0'; // a zombie has no memory
}

static uint64_t stat_field(const char *name_end, int number)
{
    const char *at = name_end;
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? (uint64_t)text_number_after(at, " ") : 0;
}

bool child_ran_only(long pid, const char *name)
{
    enum { OWN_FAULTS = 10, CHILDRENS_FAULTS = 11, LONGEST_NAME = 15 };
    char status[256];
    read_proc("/proc/", pid, "/stat", status, sizeof status);
    const char *start = strchr(status, '(');
    const char *end = strrchr(status, ')');
    size_t length = strnlen(name, LONGEST_NAME);
    // Every child that it has waited for made page faults. A sandbox may count none at all.
    if (!start || end != start + 1 + length || strncmp(start + 1, name, length) != 0 ||
        !stat_field(end, OWN_FAULTS) || stat_field(end, CHILDRENS_FAULTS))
        return false;
    char folder[48];
    struct text tasks = TEXT_IN(folder);
    text_add(&tasks, "/proc/");
    text_add_number(&tasks, pid, 10);
    text_add(&tasks, "/task/");
    read_proc(folder, pid, "/children", status, sizeof status);
    return !*status;
}

void child_warn_untraced(const char *name)
{
    char buffer[192];
    struct text warning = TEXT_IN(buffer);
    text_add(&warning, "its child `");
    text_add(&warning, name);
    text_add(&warning, "` ran untraced: it is a static program, or was started without LD_PRELOAD or "
                       "LEAKTRACE_OUTPUT");
    warn_blind(BLIND_TO_CHILD, buffer);
}

static void warn_if_untraced(long pid)
{
    char status[64]; // "PID (NAME) STATE ..."
    read_proc("/proc/", pid, "/stat", status, sizeof status);
    char *name = strchr(status, '(');
    char *end = strrchr(status, ')');
    if (!name || !end || !end[1] || end[2] == 'Z' || text_starts_with(name, "(leaktrace-copy)"))
        return;
    if (child_ran_only(pid, "leaktrace")) // the pytest plugin and the kernel ask it for verdicts
        return;
    lock_take(&log_lock);
    bool traced = files_is_traced(pid);
    lock_drop(&log_lock);
    *end = 0;
    if (!traced)
        child_warn_untraced(name + 1);
}

static void check_thread(long id, int64_t now)
{
    char list[256];
    read_proc("/proc/self/task/", id, "/children", list, sizeof list);
    for (const char *at = list; strchr(at, ' '); at++) {
        long pid = (long)text_read_number(&at, 10);
        struct child *child = &watched[pid % MOST_WATCHED];
        if (child->pid != pid)
            *child = (struct child){pid, now, false};
        if (!child->settled && (child->settled = now - child->first_seen >= CHILD_LONG_LIVED))
            warn_if_untraced(pid);
    }
}

void children_check(const struct thread *thread, int64_t now)
{
    check_thread(identity.pid, now);
    if (thread->identity.id != identity.pid)
        check_thread(thread->identity.id, now);
}

int children_count(int at_least)
{
    static char list[SMALL_PAGE];
    read_proc("/proc/self/task/", identity.pid, "/children", list, sizeof list);
    int count = -snapshot_is_running();
    for (const char *at = list; *at; at++)
        count += *at == ' ';
    for (const char *at = list; count > at_least && strchr(at, ' '); at++)
        count -= !child_is_running((long)text_read_number(&at, 10));
    return count > at_least ? count : at_least;
}
