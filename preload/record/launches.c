#include "preload/record/launches.h"

#include "preload/core/clock.h"
#include "preload/core/loaded.h"
#include "preload/core/log.h"
#include "preload/core/settings.h"
#include "preload/core/text.h"
#include "preload/record/children.h"

#include <elf.h>

enum { FREE = 0, BEING_FILLED = INT32_MIN };

static struct started {
    long pid;
    int64_t time;
    char name[32];
    bool is_binary; // and not Python
    bool ran_alone; // such a binary, which had started nothing at the last look
} started[32];

void launches_start(void)
{
    memset(started, 0, sizeof started);
}

static const char *variable_in(char *const *environment, const char *prefix)
{
    for (; environment && *environment; environment++)
        if (text_starts_with(*environment, prefix))
            return *environment + strlen(prefix);
    return "";
}

static const char *own_name(void)
{
    struct object_extent own;
    return object_at(_DYNAMIC, &own) ? text_file_name(own.object->l_name) : "";
}

static bool is_trace_directory(const char *path)
{
    struct stat given = {0};
    struct stat own = {0};
    return text_equals(path, settings.directory) ||
           (!sys_stat(path, &given) && !sys_stat(settings.directory, &own) && given.st_dev == own.st_dev &&
            given.st_ino == own.st_ino);
}

bool launch_is_untraced(const char *program, char *const *environment)
{
    // An attach is to one process, and never follows its children. The Python package runs the tool untraced.
    if (loaded_late() || !program || text_equals(text_file_name(program), "leaktrace") ||
        (strstr(variable_in(environment, "LD_PRELOAD="), own_name()) &&
         is_trace_directory(variable_in(environment, "LEAKTRACE_OUTPUT="))))
        return false;
    return !strchr(program, '/') || sys_exists(program); // or else one try in a search of PATH
}

static bool is_other_binary(const char *path)
{
    struct stat status = {0};
    char start[SELFMAG + 1] = "";
    if (strchr(path, '/') && !sys_stat(path, &status) && S_ISREG(status.st_mode))
        sys_read_file(path, start, sizeof start);
    return text_equals(start, ELFMAG) && !text_starts_with(text_file_name(path), "python");
}

void launches_add(long pid, const char *program)
{
    for (struct started *child = started; child < started + COUNT_OF(started); child++) {
        long expected = FREE;
        if (!__atomic_compare_exchange_n(&child->pid, &expected, BEING_FILLED, false, __ATOMIC_ACQUIRE,
                                         __ATOMIC_RELAXED))
            continue;
        struct text name = TEXT_IN(child->name);
        text_add(&name, text_file_name(program));
        child->is_binary = is_other_binary(program);
        child->ran_alone = false;
        child->time = clock_now();
        RELEASE(child->pid, pid);
        return;
    }
}

// Each has a record of its own, with its times, so that a window of the trace is judged on its own children.
static void report(const char *name, int64_t since, bool is_child)
{
    char buffer[192];
    struct text warning = TEXT_IN(buffer);
    text_add(&warning, "`");
    text_add(&warning, name);
    text_add(&warning, "` was started without leaktrace's LD_PRELOAD or LEAKTRACE_OUTPUT, and ran untraced");
    lock_take(&log_lock);
    encode_number(&log_record, false);
    encode_string(&log_record, buffer);
    encode_number(&log_record, BLIND_TO_PYTHON_CHILD);
    encode_number(&log_record, since - log_start_time());
    encode_number(&log_record, is_child ? clock_now() - log_start_time() : 0);
    log_append(RECORD_WARNING);
    lock_drop(&log_lock);
}

void launches_report_exec(const char *program)
{
    report(text_file_name(program), clock_now(), false);
}

static bool has_lived_long(const struct started *child)
{
    return clock_now() - child->time >= CHILD_LONG_LIVED;
}

static void settle(struct started *child, long pid, bool outlives_parent)
{
    struct started copy = *child;
    if (!__atomic_compare_exchange_n(&child->pid, &pid, FREE, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        return;
    if (!copy.ran_alone && (outlives_parent || has_lived_long(&copy)))
        report(copy.name, copy.time, true);
    else if (has_lived_long(&copy))
        child_warn_untraced(copy.name);
}

static struct started *find(long pid)
{
    for (struct started *child = started; pid != FREE && child < started + COUNT_OF(started); child++)
        if (ACQUIRE(child->pid) == pid)
            return child;
    return NULL;
}

bool launches_has_binary(long pid)
{
    const struct started *child = find(pid);
    return child && child->is_binary;
}

void launches_look_at(long pid)
{
    struct started *child = find(pid);
    if (child)
        child->ran_alone = child->is_binary && child_ran_only(pid, child->name);
}

void launches_note_end(long pid, int64_t since, int signal_number)
{
    for (struct started *child = NULL; (child = find(pid));)
        settle(child, pid, false);
    lock_take(&log_lock);
    if (log_has_spare_room()) {
        encode_number(&log_record, pid > 0 ? pid : 0);
        encode_number(&log_record, since > log_start_time() ? since - log_start_time() : 0);
        encode_number(&log_record, clock_now() - log_start_time());
        encode_number(&log_record, signal_number);
        log_append(RECORD_CHILD_END);
    }
    lock_drop(&log_lock);
}

void launches_check(bool is_last)
{
    for (struct started *child = started; child < started + COUNT_OF(started); child++) {
        long pid = ACQUIRE(child->pid);
        if (pid == FREE || pid == BEING_FILLED)
            continue;
        bool has_ended = pid > 0 && !child_is_running(pid);
        bool ran_alone = child->is_binary && child_ran_only(pid, child->name);
        if (has_ended || is_last || (has_lived_long(child) && !ran_alone)) {
            child->ran_alone = ran_alone;
            settle(child, pid, is_last && !has_ended);
        }
    }
}
