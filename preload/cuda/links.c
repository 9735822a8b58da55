#include "preload/cuda/links.h"

#include "preload/core/patch.h"
#include "preload/core/symbols.h"
#include "preload/cuda/backend.h"
#include "preload/cuda/dlsym.h"
#include "preload/cuda/libraries.h"

// It is NVIDIA's own function, or one that stands before the library that `user` is linked against, as those
// of GPU-sharing tools do.
static bool leads_to_nvidia(const struct link_map *user, const char *name, const void *target)
{
    const struct link_map *owner = library_at(target);
    if (!owner || symbol_in(owner, name) != target || !symbol_is_function(owner, name))
        return false;
    return library_is_nvidia(owner) || library_is_nvidia(library_at(symbol_linked_to(user, name)));
}

static void wrap_slot(const struct slot *slot, void *context)
{
    (void)context;
    const struct backend *backend = backend_chosen();
    const struct cuda_function *function = function_by_symbol(slot->name);
    if (!function || (function->action == ACTION_CLAIM_CUPTI && !backend->wants_wrapper(function)))
        return;
    void *present = LOAD(*slot->address);
    bool is_unbound = slot_is_unbound(slot);
    void *target = is_unbound ? dlsym_for(slot->object, slot->name) : present;
    if (is_unbound && !target) // the driver came with another library, or with RTLD_GLOBAL
        target = library_symbol(DRIVER_LIBRARY, slot->name);
    if (leads_to_nvidia(slot->object, slot->name, target))
        patch_pointer(slot->address, present, wrapper_for(function, target, backend->call));
}

void links_wrap(const struct link_map *object)
{
    // Most programs have neither library, and are spared the search.
    bool has_driver = object_named(DRIVER_LIBRARY);
    if ((!has_driver && !object_named(CUPTI_LIBRARY)) || library_is_nvidia(object))
        return;
    const struct backend *backend = backend_chosen();
    if (backend->call && (has_driver || backend == &backend_cupti))
        slots_each(object, wrap_slot, NULL);
}
