#include "preload/snapshot/walk.h"

#include "preload/blocks/young.h"
#include "preload/core/files.h"
#include "preload/core/ledger.h"
#include "preload/core/log.h"
#include "preload/core/space.h"
#include "preload/snapshot/cpython.h"
#include "preload/snapshot/describe.h"
#include "preload/snapshot/earlier.h"
#include "preload/snapshot/inherited.h"
#include "preload/snapshot/maps.h"

#include <limits.h>

void snapshot_path(char *path, uint32_t number, const char *suffix)
{
    struct text text = {path, 0, PATH_MAX};
    files_own_path(&text, ".");
    text_add_number(&text, number, 10);
    text_add(&text, suffix);
}

static void walk(const struct walk_request *request)
{
    addresses_load();
    types_identify();
    describe_tensor_start();
    if (python.object)
        python_objects_find();
    pointers_find();
    roots_find(request);
    pointers_find_in_python();
    edges_check();
}

void walk_and_write(const struct walk_request *request)
{
    young_inherit(shadow_first_birth + ledger.samples);
    maps_read();
    if (python.object)
        cpython_find();
    earlier_blocks_add();
    walk(request);
    if (inherited_is_missed()) {
        inherited = (struct inherited){.wanted = true};
        addresses_forget();
        walk(request);
    }
    earlier_blocks_prune();

    char partial[PATH_MAX];
    char whole[PATH_MAX];
    char previous[PATH_MAX];
    snapshot_path(partial, request->number, PARTIAL_SUFFIX);
    snapshot_path(whole, request->number, SNAPSHOT_SUFFIX);
    snapshot_path(previous, request->number - 1, SNAPSHOT_SUFFIX);
    bool written = graph_write(request->fd);
    if (!written)
        log_note_loss(LOSS_SNAPSHOT);
    if (written && space_for_snapshot(previous) && !sys_rename(partial, whole))
        space_thin();
    else
        sys_unlink(partial);
}
