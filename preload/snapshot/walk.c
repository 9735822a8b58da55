#include "preload/snapshot/walk.h"

#include "preload/core/files.h"
#include "preload/core/settings.h"
#include "preload/snapshot/maps.h"

void snapshot_path(char *path, uint32_t number, const char *suffix)
{
    struct text text = {path, 0, PATH_MAX};
    files_own_path(&text, ".");
    text_add_number(&text, number, 10);
    text_add(&text, suffix);
}

// Snapshots give way to the logs, the oldest first: a quarter of the cap is kept free of them.
static bool thin_out(uint32_t number)
{
    char path[PATH_MAX];
    for (uint32_t oldest = 1; files_trace_size() > settings.max_size / 4 * 3; oldest++) {
        if (oldest == number)
            return files_trace_size() <= settings.max_size;
        snapshot_path(path, oldest, SNAPSHOT_SUFFIX);
        SYS(SYS_unlink, path);
    }
    return true;
}

void walk_and_write(const struct walk_request *request)
{
    maps_read();
    graph_start();
    types_identify();
    if (python.object)
        python_objects_find();
    pointers_find();
    roots_find(request);
    if (python.object)
        python_objects_catch_up();
    edges_check();

    char partial[PATH_MAX];
    char whole[PATH_MAX];
    snapshot_path(partial, request->number, PARTIAL_SUFFIX);
    snapshot_path(whole, request->number, SNAPSHOT_SUFFIX);
    if (graph_write(request->fd) && thin_out(request->number))
        SYS(SYS_rename, partial, whole);
    else
        SYS(SYS_unlink, partial);
}
