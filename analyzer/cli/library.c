#include "analyzer/cli/library.h"

#include "analyzer/cli/console.h"

#include <errno.h>
#include <libgen.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char LIBRARY[] = "libleaktrace.so";

// The loader splits LD_PRELOAD at spaces and colons and expands $LIB, and there is no way to quote them.
static bool loader_can_take(const char *path)
{
    return path[0] == '/' && !strpbrk(path, " :$");
}

static bool join(char path[PATH_MAX], const char *directory, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX;
}

static bool find_beside(const char *directory, char path[PATH_MAX])
{
    static const char *const PLACES[] = {".", "../lib"};
    for (size_t i = 0; i < sizeof PLACES / sizeof *PLACES; i++) {
        char place[PATH_MAX], resolved[PATH_MAX];
        if (join(place, directory, PLACES[i]) && realpath(place, resolved) && join(path, resolved, LIBRARY) &&
            access(path, R_OK) == 0)
            return true;
    }
    return false;
}

// What is linked here gets loaded into the user's programs, so nobody else may be able to change it.
static bool make_private_directory(const char *path)
{
    struct stat status;
    mkdir(path, 0700);
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static unsigned long long fnv1a(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return hash;
}

// The link stays: the command's children may start programs long after leaktrace has exited.
static bool link_below(const char *base, const char *library, char link[PATH_MAX])
{
    char name[64], directory[PATH_MAX], target[PATH_MAX] = "";
    snprintf(name, sizeof name, "leaktrace-%u-%016llx", geteuid(), fnv1a(library));
    if (!base || !loader_can_take(base) || !join(directory, base, name) ||
        !make_private_directory(directory) || !join(link, directory, LIBRARY))
        return false;
    if (symlink(library, link) != 0 && errno != EEXIST)
        return false;
    return readlink(link, target, sizeof target - 1) > 0 && strcmp(target, library) == 0;
}

// The cache comes first, because /tmp may be swept during a long job.
static bool link_elsewhere(const char *library, char link[PATH_MAX])
{
    char cache[PATH_MAX];
    const char *home = getenv("HOME");
    return link_below(getenv("XDG_CACHE_HOME"), library, link) ||
           (home && join(cache, home, ".cache") && link_below(cache, library, link)) ||
           link_below(getenv("TMPDIR"), library, link) || link_below("/tmp", library, link);
}

bool library_find(char path[PATH_MAX])
{
    char executable[PATH_MAX], library[PATH_MAX];
    if (!realpath("/proc/self/exe", executable))
        return !console_error("cannot find %s, because /proc/self/exe cannot be read: %s", LIBRARY,
                              strerror(errno));
    const char *directory = dirname(executable);
    if (!find_beside(directory, library))
        return !console_error("%s is neither in %s nor in ../lib from there: install leaktrace again",
                              LIBRARY, directory);
    if (loader_can_take(library)) {
        memcpy(path, library, PATH_MAX);
        return true;
    }
    return link_elsewhere(library, path) ||
           !console_error(
               "LD_PRELOAD cannot take the path %s, and no link to it could be made in ~/.cache or /tmp",
               library);
}
