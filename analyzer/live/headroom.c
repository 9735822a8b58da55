#include "analyzer/live/headroom.h"

#include "analyzer/live/target.h"

#include <stdlib.h>
#include <string.h>

static const struct hierarchy {
    const char *marker, *mount; // in /proc/PID/cgroup, and in the file system
    struct {
        const char *file, *key;
    } limits[2];
    const char *usage, *caches[3];
} HIERARCHIES[] = {
    {"\n0::",
     "/sys/fs/cgroup",
     {{"memory.max", ""}, {"memory.high", ""}},
     "memory.current",
     {"active_file ", "inactive_file ", "slab_reclaimable "}},
    // The second limit is the tightest of the ancestors', which may not be mounted.
    {":memory:",
     "/sys/fs/cgroup/memory",
     {{"memory.limit_in_bytes", ""}, {"memory.stat", "hierarchical_memory_limit "}},
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

static double figure(struct pool *pool, const char *folder, const char *file, const char *key)
{
    return strtod(target_field(target_read_file(pool, pool_format(pool, "%s/%s", folder, file)), key), NULL);
}

// Caches count against a limit, but are given up before anything is killed.
static void tighten(struct pool *pool, const struct hierarchy *hierarchy, const char *group,
                    struct headroom *room)
{
    const char *folder = pool_format(pool, "%s%s", hierarchy->mount, group);
    double used = figure(pool, folder, hierarchy->usage, "");
    for (size_t i = 0; i < COUNT_OF(hierarchy->caches) && hierarchy->caches[i]; i++)
        used -= figure(pool, folder, "memory.stat", hierarchy->caches[i]);
    for (size_t i = 0; i < COUNT_OF(hierarchy->limits); i++) {
        double limit = figure(pool, folder, hierarchy->limits[i].file, hierarchy->limits[i].key);
        if (limit > 0 && limit - used < room->left)
            *room = (struct headroom){limit > used ? limit - used : 0, limit};
    }
}

struct headroom headroom_of(int pid)
{
    struct pool pool = {0};
    struct headroom room = {1024 * figure(&pool, "/proc", "meminfo", "MemAvailable:"),
                            1024 * figure(&pool, "/proc", "meminfo", "MemTotal:")};
    const char *groups = pool_format(&pool, "\n%s", target_read(&pool, pid, "cgroup"));
    for (const struct hierarchy *each = HIERARCHIES; each < HIERARCHIES + COUNT_OF(HIERARCHIES); each++) {
        const char *line = strstr(groups, each->marker);
        if (!line)
            continue;
        line += strlen(each->marker);
        char *group = pool_copy(&pool, line, strcspn(line, "\n"));
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) { // it, and each ancestor
            *end = '\0';
            tighten(&pool, each, group, &room);
        }
    }
    pool_release(&pool);
    return room;
}
