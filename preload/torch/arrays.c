#include "preload/torch/arrays.h"

#include "preload/core/patch.h"
#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/torch/reads.h"

#include <stdio.h>

enum { LEAST_COPY = 32, BLOCK_ALIGNMENT = 16 }; // most copies of single elements go no further

static void *(*make_bytes)(const char *from, ptrdiff_t size); // PyBytes_FromStringAndSize

ALWAYS_INLINE void note_copy(const void *from, size_t size)
{
    struct thread *thread =
        size >= LEAST_COPY && from && (uintptr_t)from % BLOCK_ALIGNMENT == 0 ? thread_enter() : NULL;
    if (thread) {
        reads_note_array(thread, from);
        thread_leave(thread);
    }
}

static void *copy_from_array(void *to, const void *from, size_t size)
{
    note_copy(from, size);
    return memmove(to, from, size);
}

// For tobytes(), and so for savez() and pickling.
static void *bytes_from_array(const char *from, ptrdiff_t size)
{
    note_copy(from, (size_t)size);
    return make_bytes(from, size);
}

// For tofile(), and so for save().
static size_t write_from_array(const void *from, size_t each, size_t count, FILE *file)
{
    note_copy(from, each * count);
    return fwrite(from, each, count, file);
}

static void redirect(const struct slot *slot, void *unused)
{
    (void)unused;
    void *wrapper =
        text_equals(slot->name, "memmove") || text_equals(slot->name, "memcpy") ? (void *)copy_from_array
        : text_equals(slot->name, "fwrite")                                     ? (void *)write_from_array
        : text_equals(slot->name, "PyBytes_FromStringAndSize") && make_bytes    ? (void *)bytes_from_array
                                                                                : NULL;
    if (wrapper && !slot->is_variable)
        patch_pointer(slot->address, LOAD(*slot->address), wrapper);
}

void arrays_watch_copies(const struct link_map *object)
{
    if (!text_starts_with(text_file_name(object->l_name), "_multiarray_umath."))
        return;
    make_bytes = python.object ? symbol_in(python.object, "PyBytes_FromStringAndSize") : NULL;
    slots_each(object, redirect, NULL);
}
