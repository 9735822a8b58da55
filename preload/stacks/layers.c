#include "preload/stacks/layers.h"

#include "preload/blocks/shadow.h"
#include "preload/core/clock.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"
#include "preload/core/peek.h"
#include "preload/python/submodules.h"

enum {
    DEEPEST = 24,
    MOST_INSTANCES = 1 << 16,
    ALLOWANCE = 500 * MILLISECOND, // for reading models...
    TIME_SHARE = 200               // ...and one part in so many of the run
};

struct layer {
    struct layer *parent;
    uint32_t id; // 0 until it is in the log
    char name[LONGEST_LABEL], class[LONGEST_LABEL];
};

// A module object. Its address may be reused, but hardly with the same class, site and birth.
struct instance {
    uint64_t tag;
    struct layer *layer;
    uint32_t reading, strangers; // the last that came across it; how often it has called an unknown module
};

static struct {
    struct table instances, layers, owners;
    uint32_t logged, readings;
    int64_t time_spent;
} known;

static uint64_t tag_of(uintptr_t module)
{
    enum { BEFORE = 16, BEFORE_WITH_MANAGED_DICT = 32 }; // the collector's header, and the dict's
    return shadow_find(module - (python.layout->minor == 10 ? BEFORE : BEFORE_WITH_MANAGED_DICT)).tag;
}

static struct instance *instance_of(uintptr_t module)
{
    struct instance *instance = table_find(&known.instances, module, 0);
    return instance && LOAD(instance->tag) == tag_of(module) ? instance : NULL;
}

static struct layer *layer_named(struct layer *parent, const char *name, const char *class)
{
    uint64_t hash = hash_bytes(name_hash(name), class, strlen(class));
    struct layer *layer = table_find(&known.layers, (uintptr_t)parent, hash);
    if (!layer && !code_tables_full(false) && (layer = memory_keep(sizeof *layer))) {
        layer->parent = parent;
        memcpy(layer->name, name, strlen(name));
        memcpy(layer->class, class, strlen(class));
        table_put(&known.layers, (uintptr_t)parent, hash, layer);
    }
    return layer;
}

// Returns its layer; or null if this reading has named it already, for the first name counts.
static struct layer *name_instance(int memory, uintptr_t module, struct layer *parent, const char *name)
{
    static char class[LONGEST_LABEL];
    submodules_class(memory, module, class);
    struct instance *instance = table_find(&known.instances, module, 0);
    if (!*class || !strcmp(class, "NoneType") || (instance && instance->reading == known.readings))
        return NULL;
    struct layer *layer = layer_named(parent, name, class);
    bool is_new = !instance;
    if (layer && is_new && known.instances.used < MOST_INSTANCES)
        instance = memory_keep(sizeof *instance);
    if (!layer || !instance)
        return NULL;
    instance->reading = known.readings;
    RELEASE(instance->layer, layer);
    STORE(instance->tag, tag_of(module));
    if (is_new)
        table_put(&known.instances, module, 0, instance);
    return layer;
}

static void note_parameters(int memory, uintptr_t module, struct layer *layer)
{
    static char name[LONGEST_LABEL];
    struct submodules parameters = submodules_table(memory, module, "_parameters");
    for (uintptr_t parameter = 0; (parameter = submodules_next(&parameters, name));) {
        uintptr_t data = submodules_tensor_data(memory, parameter);
        if (data && known.owners.used < MOST_INSTANCES)
            table_put(&known.owners, data, 0, layer);
    }
}

// In the order of named_modules(). Needs the log's lock.
static void read_model(uintptr_t model)
{
    static struct {
        struct submodules walk;
        struct layer *layer;
    } path[DEEPEST];
    static char name[LONGEST_LABEL];
    int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int memory = peek_open();
    int depth = 0;
    bool is_compiled = false;
    known.readings++;
    name[0] = 0;
    for (uintptr_t module = model; module || depth;) {
        struct layer *layer =
            module ? name_instance(memory, module, depth ? path[depth - 1].layer : NULL, name) : NULL;
        is_compiled |= layer && !strcmp(layer->class, "OptimizedModule");
        if (layer && is_compiled)
            note_parameters(memory, module, layer);
        if (layer && depth < DEEPEST)
            path[depth++] = (__typeof__(*path)){submodules_table(memory, module, "_modules"), layer};
        depth -= !module;
        module = depth ? submodules_next(&path[depth - 1].walk, name) : 0;
    }
    if (memory >= 0)
        SYS(SYS_close, memory);
    STORE(known.time_spent, known.time_spent + clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
}

// A module that its model does not list is a model of its own, unless it has been added since.
static void read_running_models(struct python_walker *walker)
{
    if (LOAD(known.time_spent) > ALLOWANCE + (clock_now() - log_start_time()) / TIME_SHARE)
        return;
    uintptr_t running[DEEPEST];
    int count = python_running_modules(walker, running, DEEPEST);
    lock_take(&log_lock);
    struct instance *outermost = count ? instance_of(running[count - 1]) : NULL;
    if (outermost && !outermost->layer->parent) {
        uint32_t strangers = outermost->strangers++;
        if (!(strangers & (strangers - 1)))
            read_model(running[count - 1]);
    }
    while (count--)
        if (!instance_of(running[count]))
            read_model(running[count]);
    lock_drop(&log_lock);
}

// Outermost first. Needs the log's lock.
static bool log_layer(struct layer *wanted)
{
    while (!wanted->id) {
        struct layer *layer = wanted;
        while (layer->parent && !layer->parent->id)
            layer = layer->parent;
        encode_number(&log_record, layer->parent ? layer->parent->id : 0);
        encode_string(&log_record, layer->name);
        encode_string(&log_record, layer->class);
        if (!log_append(RECORD_LAYER))
            return false;
        RELEASE(layer->id, ++known.logged);
    }
    return true;
}

// Checkpointing calls modules again, which is no new call of the model.
static void enter_model(struct python_walker *walker, bool in_backward)
{
    walker->left_modules = false;
    for (int level = 0; level < walker->depth; level++)
        in_backward |= walker->levels[level].function && walker->levels[level].function->runs_backward;
    walker->began_call |= !in_backward;
}

static struct layer *find_layer(struct python_walker *walker, bool in_backward)
{
    struct instance *instance = instance_of(walker->module);
    if (UNLIKELY(!instance || (walker->left_modules && !instance_of(walker->outer_module)))) {
        read_running_models(walker);
        if (!(instance = instance_of(walker->module)))
            return NULL;
    }
    if (walker->left_modules)
        enter_model(walker, in_backward);
    return ACQUIRE(instance->layer);
}

uint32_t layer_running(struct python_walker *walker, bool in_backward)
{
    struct layer *layer = find_layer(walker, in_backward);
    if (layer && !ACQUIRE(layer->id)) {
        lock_take(&log_lock);
        log_layer(layer);
        lock_drop(&log_lock);
    }
    return layer ? ACQUIRE(layer->id) : 0;
}

uint32_t layer_site(struct python_walker *walker, struct stack *stack, enum site_kind kind, int device,
                    uintptr_t caller, bool in_backward)
{
    struct layer *layer = find_layer(walker, in_backward);
    if (!layer)
        return 0;
    uintptr_t site = (uintptr_t)table_find(&tree_sites, site_key(stack, kind, device), (uintptr_t)layer);
    if (LIKELY(site))
        return (uint32_t)site;
    lock_take(&log_lock);
    bool is_logged = log_layer(layer);
    lock_drop(&log_lock);
    struct site_layer within = {layer, layer->id};
    return is_logged ? site_make(stack, kind, device, caller, &within) : 0;
}

uint32_t layers_take_owner(uintptr_t data)
{
    static struct layer taken;
    struct layer *layer = table_find(&known.owners, data, 0);
    if (!layer || layer == &taken || !log_layer(layer))
        return 0;
    table_put(&known.owners, data, 0, &taken);
    return layer->id;
}

void layers_after_fork(void)
{
    known = (__typeof__(known)){0};
}
