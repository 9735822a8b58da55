#include "preload/core/space.h"

#include "preload/core/clock.h"
#include "preload/core/files.h"
#include "preload/core/memory.h"
#include "preload/core/settings.h"
#include "preload/core/sys.h"
#include "schemas/trace_format.h"

#include <dirent.h>
#include <errno.h>
#include <sys/file.h>

enum {
    LISTING = 4 * SMALL_PAGE,
    MOST_UNMEASURED = 256 * 1024,
    STARTS_PER_MEASURE = 16,
    FULL_MARK_SECONDS = 10,
    SUCCESSORS_TRIED = 4 // a snapshot may have failed, which leaves a gap in the numbers
};

// What losing a snapshot costs, least first.
enum worth { SUPERSEDED, LAST_OF_ENDED, LAST_OF_RUNNING, WORTHS };

struct survey {
    int directory;
    int64_t total;
    struct group {
        int64_t bytes, oldest_time;
        char oldest[NAME_MAX + 1];
    } snapshots[WORTHS];
    char name[PATH_MAX];
    _Alignas(struct dirent64) char listing[LISTING];
};

static int64_t unmeasured; // bytes that this process has added since it last measured
static bool started;

static int open_in(const struct survey *survey, const char *name)
{
    return (int)SYS(SYS_openat, survey->directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

// The name of another file of the process that `snapshot` is of. `number` is 0 for one that has none.
static const char *sibling(struct survey *survey, const char *snapshot, uint64_t number, const char *suffix)
{
    struct text name = TEXT_IN(survey->name);
    text_add(&name, snapshot);
    name.length = strcspn(snapshot, ".");
    if (number) {
        text_add(&name, ".");
        text_add_number(&name, number, 10);
    }
    text_add(&name, suffix);
    return survey->name;
}

static bool exists(const struct survey *survey, const char *name)
{
    return !SYS(SYS_faccessat, survey->directory, name, F_OK);
}

static enum worth worth_of(struct survey *survey, const char *name)
{
    const char *digits = strchr(name, '.') + 1;
    uint64_t number = text_read_number(&digits, 10);
    for (uint64_t next = number + 1; next <= number + SUCCESSORS_TRIED; next++)
        if (exists(survey, sibling(survey, name, next, SNAPSHOT_SUFFIX)))
            return SUPERSEDED;
    int log = open_in(survey, sibling(survey, name, 0, LOG_SUFFIX));
    bool running = SYS(SYS_flock, log, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
    SYS(SYS_close, log);
    return running ? LAST_OF_RUNNING : LAST_OF_ENDED;
}

// A name alone does not make a file ours to delete.
static bool is_snapshot(const struct survey *survey, const char *name)
{
    char magic[sizeof SNAPSHOT_MAGIC] = {0};
    int fd = text_ends_with(name, SNAPSHOT_SUFFIX) ? open_in(survey, name) : -1;
    if (fd < 0)
        return false;
    SYS(SYS_read, fd, magic, sizeof magic);
    SYS(SYS_close, fd);
    return !memcmp(magic, SNAPSHOT_MAGIC, sizeof magic);
}

static void count_file(struct survey *survey, const char *name, bool classify)
{
    const char *suffix = strrchr(name, '.');
    struct stat status = {0};
    if (!suffix || !text_starts_with(suffix, ".lt") ||
        SYS(SYS_newfstatat, survey->directory, name, &status, AT_SYMLINK_NOFOLLOW) ||
        !S_ISREG(status.st_mode))
        return;
    // Some file systems count blocks only once they are written out.
    int64_t bytes = status.st_blocks * 512 > status.st_size ? status.st_blocks * 512 : status.st_size;
    survey->total += bytes;
    if (!classify || !is_snapshot(survey, name))
        return;
    struct group *group = &survey->snapshots[worth_of(survey, name)];
    int64_t time = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
    if (!group->bytes || time < group->oldest_time) {
        group->oldest_time = time;
        text_add(&(struct text){group->oldest, 0, sizeof group->oldest}, name);
    }
    group->bytes += bytes;
}

static void measure(struct survey *survey, bool classify)
{
    survey->total = 0;
    memset(survey->snapshots, 0, sizeof survey->snapshots);
    SYS(SYS_lseek, survey->directory, 0, SEEK_SET);
    for (long length = 0; (length = SYS(SYS_getdents64, survey->directory, survey->listing, LISTING)) > 0;) {
        for (long at = 0; at < length;) {
            const struct dirent64 *entry = (const struct dirent64 *)(survey->listing + at);
            count_file(survey, entry->d_name, classify);
            at += entry->d_reclen;
        }
    }
}

// Removes snapshots up to a worth, the oldest first, until the directory is down to `target`. Returns its
// size.
static int64_t thin(int64_t target, enum worth dearest)
{
    struct survey *survey = memory_map(sizeof *survey);
    if (!survey)
        return 0;
    survey->directory = sys_open(settings.directory, O_RDONLY | O_DIRECTORY);
    measure(survey, false);
    while (survey->total > target) {
        measure(survey, true);
        const struct group *group = survey->snapshots;
        while (group < survey->snapshots + dearest && !group->bytes)
            group++;
        long result = survey->total > target && group->bytes
                          ? SYS(SYS_unlinkat, survey->directory, group->oldest, 0)
                          : -ENOSPC;
        if (result && result != -ENOENT) // another process may have removed it first
            break;
    }
    int64_t total = survey->total;
    SYS(SYS_close, survey->directory);
    memory_unmap(survey, sizeof *survey);
    return total;
}

// Tells processes that start in the next few seconds that the cap was reached. It holds for one cap only.
static const char *full_mark(void)
{
    static char buffer[PATH_MAX];
    struct text path = TEXT_IN(buffer);
    files_shared_path(&path, "");
    text_add_number(&path, settings.max_size, 10);
    text_add(&path, FULL_SUFFIX);
    return buffer;
}

static void set_full_mark(void)
{
    int fd = sys_open(full_mark(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
    SYS(SYS_utimensat, fd, 0, 0, 0);
    SYS(SYS_close, fd);
}

// Measuring is slow among thousands of files, so short processes take turns, the more rarely the more there
// are.
static bool has_turn_to_measure(void)
{
    struct stat status = {0};
    sys_stat(settings.directory, &status);
    return identity.own % (STARTS_PER_MEASURE + (uint64_t)status.st_size / 1024) == 0;
}

bool space_for_log(int64_t more)
{
    struct stat mark = {0};
    bool marked = !started && !sys_stat(full_mark(), &mark);
    if (marked && clock_read(CLOCK_REALTIME) / SECOND - mark.st_mtim.tv_sec < FULL_MARK_SECONDS)
        return false;
    unmeasured += more;
    bool due = marked || unmeasured >= MOST_UNMEASURED || unmeasured >= settings.max_size / 16 ||
               (!started && has_turn_to_measure());
    started = true;
    if (!due)
        return true;
    if (thin(settings.max_size - more, LAST_OF_RUNNING) > settings.max_size - more) {
        set_full_mark();
        return false;
    }
    if (marked && !mark.st_size)
        sys_unlink(full_mark());
    unmeasured = 0;
    return true;
}

// A quarter of the cap is kept free for the logs, as far as superseded snapshots can make way.
void space_thin(void)
{
    if (thin(settings.max_size / 4 * 3, SUPERSEDED) > settings.max_size)
        thin(settings.max_size, LAST_OF_ENDED);
}

bool space_for_snapshot(const char *previous)
{
    struct stat status = {0};
    sys_stat(previous, &status); // which this one is about to supersede
    int64_t target = settings.max_size + status.st_size;
    return thin(target, LAST_OF_ENDED) <= target;
}

void space_reset(void)
{
    unmeasured = 0;
    started = false;
}
