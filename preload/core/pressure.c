#include "preload/core/pressure.h"

#include "preload/core/lines.h"
#include "preload/core/lock.h"
#include "preload/core/peak.h"
#include "preload/core/text.h"
#include "preload/core/warn.h"

#include <errno.h>

static struct {
    struct lock lock;
    char text[SMALL_PAGE], path[1024], group[768];
    int64_t machine, limit;       // the second is the tightest, at the last look
    int64_t kernel_kept;          // by the whole machine, and not to be reclaimed
    int64_t allocated, next_look; // bytes in big requests
    int64_t live_at_look;
    int64_t fresh_headroom;
    bool tight; // at the last look, which may have been the parent's
} pressure;

int64_t pressure_resident_bytes(int64_t *total)
{
    char text[128];
    if (sys_read_file("/proc/self/statm", text, sizeof text) <= 0)
        return 0;
    const char *at = text;
    int64_t pages[3]; // size, resident, shared
    for (size_t i = 0; i < COUNT_OF(pages); i++, at++)
        pages[i] = (int64_t)text_read_number(&at, 10);
    *total = pages[1] * PAGE;
    return (pages[1] - pages[2]) * PAGE;
}

int64_t pressure_anonymous_bytes(void)
{
    int64_t total = 0;
    return pressure_resident_bytes(&total);
}

int64_t pressure_unshared_bytes(void)
{
    char text[768];
    if (sys_read_file("/proc/self/smaps_rollup", text, sizeof text) == -ENOENT)
        warn_note(
            "there is no /proc/self/smaps_rollup here, so a forked process's resident memory is unknown");
    int64_t kilobytes = text_number_after(text, "Private_Dirty:");
    return kilobytes > 0 ? kilobytes * 1024 : 0;
}

struct status_search {
    const char *key;
    int64_t kilobytes;
};

static void read_status_line(const char *line, void *context)
{
    struct status_search *search = context;
    if (text_starts_with(line, search->key))
        search->kilobytes = text_number_after(line, search->key);
}

int64_t pressure_status_bytes(const char *key)
{
    struct status_search search = {key, 0};
    lines_each("/proc/self/status", read_status_line, &search);
    return search.kilobytes > 0 ? search.kilobytes * 1024 : 0;
}

static const char *read_group_file(const char *mount, const char *name)
{
    struct text path = TEXT_IN(pressure.path);
    text_add(&path, mount);
    text_add(&path, pressure.group);
    text_add(&path, name);
    sys_read_file(pressure.path, pressure.text + 1, sizeof pressure.text - 1);
    pressure.text[0] = '\n';
    return pressure.text;
}

static int64_t figure(const char *text, const char *key)
{
    int64_t value = text_number_after(text, key);
    return value > 0 ? value : 0;
}

static int64_t group_figure(const char *mount, const char *name)
{
    return figure(read_group_file(mount, name), "\n");
}

static int64_t lesser_limit(int64_t first, int64_t second)
{
    return first && (!second || first < second) ? first : second;
}

// Caches count against a limit too, but are given up before anything is killed or slowed down.
static int64_t unified_use(const char *mount)
{
    int64_t used = group_figure(mount, "/memory.current");
    const char *figures = read_group_file(mount, "/memory.stat");
    return used - figure(figures, "\nactive_file ") - figure(figures, "\ninactive_file ") -
           figure(figures, "\nslab_reclaimable ");
}

// Version 1 does not say how much of the kernel's memory is cache, but the rest cannot pass the machine's.
static int64_t legacy_use(const char *mount)
{
    int64_t kernel = group_figure(mount, "/memory.kmem.usage_in_bytes");
    const char *figures = read_group_file(mount, "/memory.stat");
    return figure(figures, "\ntotal_rss ") + figure(figures, "\ntotal_shmem ") +
           (kernel < pressure.kernel_kept ? kernel : pressure.kernel_kept);
}

// A container may have only its own group mounted, and that one's statistics then give the tightest limit
// above it. The true root, which has a release agent, has none, and its statistics are slow to read.
static int64_t legacy_limit(const char *mount)
{
    bool hides_ancestors = !*pressure.group && !sys_exists("/sys/fs/cgroup/memory/release_agent");
    int64_t above =
        hides_ancestors ? figure(read_group_file(mount, "/memory.stat"), "\nhierarchical_memory_limit ") : 0;
    return lesser_limit(group_figure(mount, "/memory.limit_in_bytes"), above);
}

static int64_t group_headroom(bool unified, int64_t headroom)
{
    const char *mount = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    int64_t limit =
        unified ? lesser_limit(group_figure(mount, "/memory.max"), group_figure(mount, "/memory.high"))
                : legacy_limit(mount);
    if (!limit || limit >= pressure.machine)
        return headroom;
    int64_t left = limit - (unified ? unified_use(mount) : legacy_use(mount));
    // An ancestor with a higher limit has less room, if its other groups have taken it.
    if (left >= headroom)
        return headroom;
    pressure.limit = limit;
    return left;
}

// The process's group and each of its ancestors. In a container, only the root may exist.
static int64_t hierarchy_headroom(bool unified, int64_t headroom)
{
    pressure.text[0] = '\n';
    sys_read_file("/proc/self/cgroup", pressure.text + 1, sizeof pressure.text - 1);
    const char *line = strstr(pressure.text, unified ? "\n0::" : ":memory:");
    const char *name = line ? strchr(line, '/') : NULL;
    struct text group = TEXT_IN(pressure.group);
    text_add(&group, name ? name : "");
    for (char *end = pressure.group + strcspn(pressure.group, "\n"); end;
         end = strrchr(pressure.group, '/')) {
        *end = 0;
        if (strcmp(pressure.group, "/") != 0) // which is the same as the next
            headroom = group_headroom(unified, headroom);
    }
    return headroom;
}

int64_t pressure_headroom(void)
{
    lock_take(&pressure.lock);
    const char *text = pressure.text;
    sys_read_file("/proc/meminfo", pressure.text, sizeof pressure.text);
    int64_t headroom = text_number_after(text, "MemAvailable:") * 1024;
    pressure.limit = text_number_after(text, "MemTotal:") * 1024;
    if (headroom < 0 || pressure.limit < 0)
        headroom = pressure.limit = INT64_MAX / 2;
    STORE(pressure.machine, pressure.limit);
    pressure.kernel_kept =
        (figure(text, "\nPageTables:") + figure(text, "\nKernelStack:") + figure(text, "\nSUnreclaim:")) *
        1024;
    headroom = hierarchy_headroom(!sys_exists("/sys/fs/cgroup/memory/memory.limit_in_bytes"), headroom);
    lock_drop(&pressure.lock);
    return headroom;
}

int64_t pressure_limit(void)
{
    if (!LOAD(pressure.machine))
        pressure_headroom();
    lock_take(&pressure.lock);
    int64_t limit = pressure.limit < INT64_MAX / 2 ? pressure.limit : 0;
    lock_drop(&pressure.lock);
    return limit;
}

bool pressure_has_risen(void)
{
    return peak_host_bytes() - LOAD(pressure.live_at_look) > LOAD(pressure.next_look);
}

bool pressure_near_limit(int64_t coming, bool due, int64_t needed)
{
    pressure.fresh_headroom = INT64_MAX;
    pressure.allocated += coming;
    int64_t live = peak_host_bytes() + coming;
    bool risen = live - pressure.live_at_look > pressure.next_look / 2;
    if (!(pressure.allocated >= pressure.next_look && risen) && !pressure_has_risen() &&
        !(due && (live > 8 * MIB || pressure.tight)))
        return false;
    int64_t headroom = pressure.fresh_headroom = pressure_headroom() - coming;
    STORE(pressure.tight, headroom < pressure.limit / 4);
    pressure.allocated = 0;
    STORE(pressure.live_at_look, live);
    STORE(pressure.next_look, headroom > 8 * MIB ? headroom / 8 : MIB);
    return headroom < pressure.limit / 10 + 2 * needed;
}

int64_t pressure_fresh_headroom(void)
{
    return pressure.tight ? pressure.fresh_headroom : INT64_MAX;
}

bool pressure_is_tight(void)
{
    return LOAD(pressure.tight);
}

void pressure_reset(void)
{
    pressure.lock = (struct lock){0};
    pressure.allocated = pressure.live_at_look = 0;
    pressure.next_look = pressure.tight ? INT64_MIN : 4 * MIB;
}
