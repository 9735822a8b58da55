#include "preload/stacks/packages.h"

#include "preload/core/log.h"
#include "preload/core/sys.h"
#include "preload/core/table.h"
#include "preload/core/text.h"
#include "schemas/library_paths.h"

#include <dirent.h>
#include <limits.h>

enum { MOST_LISTED = 64 * SMALL_PAGE }; // a script may lie beside a million images

static struct table origins, listed; // by folder; each value is its answer + 1
static char path[PATH_MAX + NAME_MAX];

static const char *path_in(const char *file, size_t folder_length, const char *name)
{
    memcpy(path, file, folder_length);
    memcpy(path + folder_length, name, strlen(name) + 1);
    return path;
}

static bool exists_in(const char *file, size_t folder_length, const char *name)
{
    struct stat status;
    return !sys_stat(path_in(file, folder_length, name), &status);
}

// The folder round the one of that length, with its slash.
static size_t outer_length(const char *file, size_t length)
{
    for (length -= length > 0; length && file[length - 1] != '/';)
        length--;
    return length;
}

// In a project's own folder, an .egg-info is only what building it left behind.
static bool list_packages(const char *file, size_t length, bool is_site)
{
    static _Alignas(struct dirent64) char listing[SMALL_PAGE];
    int folder = sys_open(path_in(file, length, ""), O_RDONLY | O_DIRECTORY);
    bool any = false;
    for (long size = 0, all = 0;
         all < MOST_LISTED && (size = SYS(SYS_getdents64, folder, listing, sizeof listing)) > 0;
         all += size) {
        for (long at = 0; at < size; at += ((const struct dirent64 *)(listing + at))->d_reclen) {
            const char *name = ((const struct dirent64 *)(listing + at))->d_name;
            if (!text_ends_with(name, ".dist-info") && !(is_site && text_ends_with(name, ".egg-info")))
                continue;
            if (!log_record.length)
                encode_string(&log_record, path);
            encode_string(&log_record, name);
            any = true;
        }
        if (log_record.length)
            log_append(RECORD_PACKAGES);
    }
    SYS(SYS_close, folder);
    return any;
}

static bool has_packages(const char *file, size_t length, bool is_site)
{
    uint64_t hash = hash_bytes(0, file, length);
    uintptr_t known = (uintptr_t)table_find(&listed, hash, length);
    if (known)
        return known - 1;
    bool any = list_packages(file, length, is_site);
    if (is_site && !any) {
        encode_bytes(&log_record, file, length);
        log_append(RECORD_PACKAGES);
    }
    table_put(&listed, hash, length, (void *)(uintptr_t)(any + 1));
    return any;
}

static enum code_origin origin_in_site(const char *file, size_t site)
{
    has_packages(file, site, true);
    return package_is_platform(file + site, strcspn(file + site, "/")) ? CODE_PLATFORM : CODE_INSTALLED;
}

// Packages may be installed anywhere, as by `pip install --target`.
static enum code_origin origin_of_folder(const char *file, size_t length)
{
    if (text_ends_with(path_in(file, length, ""), "/bin/") && exists_in(file, length, "python3"))
        return CODE_INSTALLED;
    for (size_t top = length, site = 0; (site = outer_length(file, top)); top = site) {
        if (!exists_in(file, top, "__init__.py") || exists_in(file, site, "__init__.py"))
            continue;
        if (package_is_platform(file + site, top - site - 1)
                ? exists_in(file, top, "version.py") || exists_in(file, site, "torch/version.py")
                : has_packages(file, site, false))
            return origin_in_site(file, site);
    }
    has_packages(file, length, false); // it may be a package of one file
    return CODE_LOOSE;
}

enum code_origin package_origin(const char *file)
{
    size_t site = path_site_length(file);
    if (site)
        return origin_in_site(file, site);
    if (path_is_library(file))
        return path_is_platform(file) ? CODE_PLATFORM : CODE_INSTALLED;
    size_t length = (size_t)(text_file_name(file) - file);
    uint64_t hash = hash_bytes(0, file, length);
    uintptr_t known = length ? (uintptr_t)table_find(&origins, hash, length) : CODE_LOOSE + 1;
    if (!known)
        table_put(&origins, hash, length, (void *)(known = origin_of_folder(file, length) + 1));
    return known - 1;
}

void packages_after_fork(void)
{
    origins = listed = (struct table){0};
}
