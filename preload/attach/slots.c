#include "preload/attach/slots.h"

#include "preload/attach/fork_delay.h"
#include "preload/core/patch.h"
#include "preload/core/symbols.h"
#include "preload/core/text.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

struct pass {
    bool restores;
    const struct link_map *own, *object;
};

struct names {
    char **items;
    size_t count;
};

static unsigned long long loads_redirected;

static bool is_left_alone(const char *name)
{
    return text_starts_with(name, "leaktrace_") || !strcmp(name, "dlsym") ||
           !strcmp(name, "InitializeInjection") || !strcmp(name, "__gmon_start__");
}

// A slot that is bound to some other definition than the one that the hook forwards to stays as it is.
static void visit_slot(const struct slot *slot, void *context)
{
    const struct pass *pass = context;
    void *hook = slot->is_variable ? NULL : symbol_in(pass->own, slot->name);
    void *original = hook && !is_left_alone(slot->name) ? symbol_next(slot->name) : NULL;
    void *target = original ? LOAD(*slot->address) : NULL;
    if (!target)
        return;
    if (pass->restores && target == hook)
        patch_pointer(slot->address, target, original);
    else if (!pass->restores && (target == original || slot_is_unbound(slot)))
        patch_pointer(slot->address, target, hook);
}

static void visit_object(struct pass pass)
{
    const struct link_map *object = pass.object;
    if (object != pass.own && object->l_addr != _r_debug.r_ldbase)
        slots_each(object, visit_slot, &pass);
}

static int add_name(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct names *names = context;
    char **items = realloc(names->items, (names->count + 1) * sizeof *items);
    if (items) {
        names->items = items;
        names->count += (items[names->count] = strdup(object->dlpi_name)) != NULL;
    }
    return !items;
}

static void each_object(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    fork_delay_begin(FORK_DELAY_FOR_LOADER);
    dl_iterate_phdr(visit, context);
    fork_delay_end(FORK_DELAY_FOR_LOADER);
}

// Opening an object waits until it is relocated, and keeps it loaded.
static void visit_objects(bool restores)
{
    struct object_extent own;
    struct names names = {0};
    if (!object_at(_DYNAMIC, &own))
        return;
    each_object(add_name, &names);
    for (size_t i = 0; i < names.count; i++) {
        fork_delay_begin(FORK_DELAY_FOR_LOADER);
        void *handle = dlopen(*names.items[i] ? names.items[i] : NULL, RTLD_LAZY | RTLD_NOLOAD);
        if (handle) { // glibc's handles are link maps
            visit_object((struct pass){.restores = restores, .own = own.object, .object = handle});
            dlclose(handle);
        }
        fork_delay_end(FORK_DELAY_FOR_LOADER);
        free(names.items[i]);
    }
    free(names.items);
}

static int read_loads(struct dl_phdr_info *object, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = object->dlpi_adds;
    return 1;
}

void slots_redirect(void)
{
    unsigned long long loads = 0;
    each_object(read_loads, &loads);
    if (loads != loads_redirected)
        visit_objects(false);
    loads_redirected = loads;
}

void slots_restore(void)
{
    visit_objects(true);
    loads_redirected = 0;
}
