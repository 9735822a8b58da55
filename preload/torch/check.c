#include "preload/torch/check.h"

#include "preload/blocks/regions.h"
#include "preload/core/clock.h"
#include "preload/core/log.h"
#include "preload/core/patch.h"
#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/core/warn.h"
#include "preload/torch/names.h"

// A hook may have several names, of which one must be in use.
static const struct {
    const char *hook, *name;
} NAMES[] = {
    {"alloc_cpu", ALLOC_CPU},     {"report_usage", REPORT_USAGE},   {"capture_begin", CAPTURE_BEGIN},
    {"graph_reset", GRAPH_RESET}, {"graph_destroy", GRAPH_DESTROY},
#define HOOK(handler, name) {#handler, #name},
#include "preload/torch/hooks.def"
};

// The hooks without which a verdict may be wrong. Any other is optional.
static const struct need {
    const char *hook, *function;
    const char *library; // it is needed if this is loaded...
    bool for_cuda;       // ...and, with this, once a tensor is on a GPU
} NEEDS[] = {
    {"alloc_cpu", "alloc_cpu", "libtorch_cpu", false},
    {"on_tensor", "TensorImpl's constructor", "libtorch_cpu", false},
    {"on_view", "TensorImpl's constructor for views", "libtorch_cpu", false},
    {"on_node", "sequence_number::get_and_increment", "libtorch_cpu", false},
    {"on_gradient_edge", "set_gradient_edge", "libtorch_cpu", false},
    {"on_save", "SavedVariable's constructor", "libtorch_cpu", false},
    {"on_release", "SavedVariable::reset_data", "libtorch_cpu", false},
    {"on_hook", "add_hook", "libtorch_cpu", false},
    {"on_backward", "Engine::execute", "libtorch_cpu", false},
    {"on_evaluate", "Engine::evaluate_function", "libtorch_cpu", false},
    {"report_usage", "reportMemoryUsageToProfiler", "libc10_cuda", true},
    {"capture_begin", "CUDAGraph::capture_begin", "libtorch_cuda", true},
    {"graph_reset", "CUDAGraph::reset", "libtorch_cuda", true},
    {"graph_destroy", "CUDAGraph's destructor", "libtorch_cuda", true},
};

// PyTorch's calls reach a hook only through a slot that is bound to it. There is none if the function has
// been renamed or inlined, if PyTorch binds to itself, or if another library stands before this one.
struct search {
    struct object_extent own;
    bool lazy_too; // slower, as it goes by name
    bool is_missing[COUNT_OF(NEEDS)];
};

static bool is_ours(const struct search *search, const void *address)
{
    return (uintptr_t)address >= search->own.start && (uintptr_t)address < search->own.end;
}

static void visit_slot(const struct slot *slot, void *context)
{
    struct search *search = context;
    bool is_bound = is_ours(search, LOAD(*slot->address));
    for (size_t row = 0; (is_bound || search->lazy_too) && row < COUNT_OF(NAMES); row++) {
        if (!text_equals(NAMES[row].name, slot->name) ||
            !(is_bound || (slot_is_unbound(slot) && is_ours(search, symbol_first(slot->name)))))
            continue;
        for (size_t i = 0; i < COUNT_OF(NEEDS); i++)
            search->is_missing[i] &= !text_equals(NEEDS[i].hook, NAMES[row].hook);
    }
}

static bool has_found_all(const struct search *search)
{
    return !memchr(search->is_missing, true, sizeof search->is_missing);
}

static bool search_library(const struct link_map *object, void *search)
{
    const char *name = text_file_name(object->l_name);
    if (text_starts_with(name, "libc10") || text_starts_with(name, "libtorch"))
        slots_each(object, visit_slot, search);
    return has_found_all(search);
}

static void check_hooks(bool for_cuda)
{
    struct search search = {0};
    if (!object_at(_DYNAMIC, &search.own))
        return;
    for (size_t i = 0; i < COUNT_OF(NEEDS); i++)
        search.is_missing[i] = NEEDS[i].for_cuda == for_cuda && object_named(NEEDS[i].library);
    if (object_find(search_library, &search))
        return;
    search.lazy_too = true;
    if (object_find(search_library, &search))
        return;
    char buffer[320];
    struct text warning = TEXT_IN(buffer);
    const char *before = "this PyTorch's calls do not reach leaktrace's hook on ";
    for (size_t i = 0; i < COUNT_OF(NEEDS); i++) {
        if (search.is_missing[i]) {
            text_add(&warning, before);
            text_add(&warning, NEEDS[i].function);
            before = ", ";
        }
    }
    warn_blind(BLIND_TO_HOOK, buffer);
}

void torch_check_hooks(void)
{
    check_hooks(false);
}

static bool is_recorded(const struct storage *storage)
{
    uintptr_t address = (uintptr_t)storage->pointer.data;
    lock_take(&regions_lock);
    bool found = keyed_find(SITE_DEVICE_BLOCK, address).tag;
    lock_drop(&regions_lock);
    return found;
}

void torch_check_storage(const void *storage_impl)
{
    static bool has_checked_cuda;
    const uint64_t *words = storage_impl;
    const struct storage *storage = after_counts(words);
    bool is_new = (uint32_t)LOAD(words[1]) == 1;
    if (!is_new || !storage->pointer.data || !storage->is_resizable)
        return;
    if (loaded_late() && clock_now() - log_start_time() < SECOND) // an attach puts its hooks in one by one
        return;
    if (!c10_is_gpu(storage->device)) {
        warn_blind(BLIND_TO_DEVICE, "it has tensors on a device that is neither a CPU nor a CUDA GPU");
        return;
    }
    if (!LOAD(has_checked_cuda) && !__atomic_exchange_n(&has_checked_cuda, true, __ATOMIC_RELAXED))
        check_hooks(true);
    if (!is_recorded(storage))
        warn_blind(BLIND_TO_DEVICE,
                   "it has CUDA tensors whose allocation was not seen. If it replaces PyTorch's allocator, "
                   "use PyTorch's own for this run");
}
