#include "preload/torch/arrays.h"

#include "preload/core/patch.h"
#include "preload/core/text.h"
#include "preload/torch/reads.h"

enum { LEAST_COPY = 32, BLOCK_ALIGNMENT = 16 }; // most copies of single elements go no further

static void *copy_from_array(void *to, const void *from, size_t size)
{
    struct thread *thread =
        size >= LEAST_COPY && (uintptr_t)from % BLOCK_ALIGNMENT == 0 ? thread_enter() : NULL;
    if (thread) {
        reads_note_array(thread, from);
        thread_leave(thread);
    }
    return memmove(to, from, size);
}

static void redirect(const struct slot *slot, void *unused)
{
    (void)unused;
    if (!slot->is_variable && (text_equals(slot->name, "memmove") || text_equals(slot->name, "memcpy")))
        patch_pointer(slot->address, LOAD(*slot->address), copy_from_array);
}

void arrays_watch_copies(const struct link_map *object)
{
    if (text_starts_with(text_file_name(object->l_name), "_multiarray_umath."))
        slots_each(object, redirect, NULL);
}
