// The moment when an object has been relocated, and its constructors have not yet run.
#include "preload/core/patch.h"
#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/cuda/links.h"
#include "preload/heap/python_allocator.h"
#include "preload/torch/arrays.h"
#include "preload/torch/check.h"

#include <errno.h>
#include <unistd.h>

// What we export besides is libc's, libstdc++'s, PyTorch's or named after us. But a library may have a
// function or a variable of its own under one of these names.
static const char COMMON_NAMES[][20] = {"free_sized", "free_aligned_sized", "InitializeInjection", "daemon",
                                        "system"};

// If a library that is there from the start defines the name, `object` would not get its own function
// untraced either.
static bool would_bind_its_own(const struct link_map *object, const char *name)
{
    struct object_extent first;
    if (!symbol_in(object, name) || !object_at(symbol_next(name), &first))
        return false;
    if (!symbol_is_function(object, name))
        return true;
    bool is_next_allocator = object_is_permanent(object) && symbol_in(object, "malloc");
    return !is_next_allocator && (first.object == object || !object_is_permanent(first.object));
}

static void give_back(const struct slot *slot, void *name)
{
    struct object_extent bound;
    void *present = LOAD(*slot->address);
    if (text_equals(slot->name, name) &&
        (slot_is_unbound(slot) || (object_at(present, &bound) && bound.object->l_ld == _DYNAMIC)))
        patch_pointer(slot->address, present, symbol_in(slot->object, name));
}

static void after_relocation(const struct link_map *object)
{
    if (loaded_late() || object->l_ld == _DYNAMIC)
        return;
    int saved_errno = errno;
    objects_hold_still(true);
    for (size_t i = 0; i < COUNT_OF(COMMON_NAMES); i++)
        if (would_bind_its_own(object, COMMON_NAMES[i]))
            slots_each(object, give_back, (void *)COMMON_NAMES[i]);
    links_wrap(object);
    python_allocator_note_object(object->l_name);
    arrays_watch_copies(object);
    if (text_starts_with(text_file_name(object->l_name), "libtorch_cpu"))
        torch_check_hooks();
    objects_hold_still(false);
    errno = saved_errno;
}

// Each object's _init calls this hook for profilers, if anything defines it. A wrapper of dlopen would come
// after the constructors, and lose its caller's RUNPATH.
EXPORT void __gmon_start__(void);

void __gmon_start__(void)
{
    struct object_extent caller;
    if (environ && object_at(__builtin_return_address(0), &caller)) // without it, libc has not started
        after_relocation(caller.object);
}

// For those that have no such _init, as some linkers' executables.
__attribute__((constructor)) static void visit_first_objects(void)
{
    for (const struct link_map *object = object_first(); object && object_is_permanent(object);
         object = object->l_next)
        after_relocation(object);
}
