#include "preload/core/loaded.h"

#include "preload/core/forks.h"
#include "preload/core/symbols.h"
#include "preload/core/text.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>

enum { PAUSE = MILLISECOND / 20, MOST_PAUSES = 10000 };

// glibc's struct dl_find_object, declared here so that the library also loads where that is missing.
struct found_object {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *object;
    const void *unwind_index;
    uint64_t reserved[7];
};

typedef int object_finder(const void *address, struct found_object *found);

static atomic_int searching, unloading; // threads
static atomic_int pauses_left;          // for all the searches that meet one dlclose
static __thread int own_unloading;
static __thread bool has_loaders_lock;

const struct link_map *object_first(void)
{
    return _r_debug.r_map;
}

// What comes up to the loader was there from the start, and is never unloaded.
static bool is_last_permanent(const struct link_map *object)
{
    return object != object_first() && object->l_addr == _r_debug.r_ldbase;
}

bool object_is_permanent(const struct link_map *object)
{
    const struct link_map *each = object_first();
    while (each && each != object && !is_last_permanent(each))
        each = each->l_next;
    return each == object;
}

void objects_hold_still(bool is_held)
{
    has_loaders_lock = is_held;
}

bool loaded_late(void)
{
    static enum { UNKNOWN, EARLY, LATE } answer;
    if (LOAD(answer) == UNKNOWN) {
        const struct link_map *object = object_first();
        while (object && object->l_ld != _DYNAMIC && !is_last_permanent(object))
            object = object->l_next;
        STORE(answer, object && object->l_ld != _DYNAMIC ? LATE : EARLY);
    }
    return LOAD(answer) == LATE;
}

// Null before glibc 2.35.
static object_finder *finder(void)
{
    static object_finder *function;
    static bool looked;
    if (ACQUIRE(looked))
        return LOAD(function);
    object_finder *found = NULL;
    for (const struct link_map *object = object_first(); object && !found;
         object = is_last_permanent(object) ? NULL : object->l_next)
        found = symbol_in(object, "_dl_find_object");
    STORE(function, found);
    RELEASE(looked, true);
    return LOAD(function);
}

static bool is_fully_loaded(const struct link_map *object)
{
    struct found_object found;
    return !finder() || (!finder()(object->l_ld, &found) && found.object == object);
}

const struct link_map *object_find(bool (*matches)(const struct link_map *, void *), void *context)
{
    const struct link_map *object = object_first();
    for (; object; object = object->l_next) {
        if (matches(object, context))
            return object;
        if (is_last_permanent(object))
            break;
    }
    if (!object)
        return NULL;
    searching++;
    // A dlclose that outlasts this is waiting for something, perhaps for us, and is unmapping nothing.
    while (unloading && !own_unloading && !has_loaders_lock && pauses_left > 0) {
        pauses_left--;
        sys_sleep(PAUSE);
    }
    do { // objects are loaded one batch at a time, onto the end
        object = LOAD(object->l_next);
        object = object && is_fully_loaded(object) ? object : NULL;
    } while (object && !matches(object, context));
    searching--;
    return object;
}

void objects_begin_unloading(void)
{
    bool nested = own_unloading++;
    pauses_left = MOST_PAUSES;
    unloading++;
    for (int pauses = 0; searching && !nested && pauses < MOST_PAUSES; pauses++) {
        unloading--;
        sys_sleep(PAUSE);
        unloading++;
    }
}

void objects_end_unloading(void)
{
    unloading--;
    own_unloading--;
}

static void forget_other_threads(void)
{
    searching = 0;
    unloading = own_unloading;
}

__attribute__((constructor)) static void watch_forks(void)
{
    forks_watch(NULL, NULL, forget_other_threads);
}

static bool has_prefix(const struct link_map *object, void *prefix)
{
    return text_starts_with(text_file_name(object->l_name), prefix);
}

const struct link_map *object_named(const char *prefix)
{
    return object_find(has_prefix, (void *)prefix);
}

const ElfW(Phdr) * object_segments(const struct link_map *object, size_t *count)
{
    if (object == object_first()) {
        *count = getauxval(AT_PHNUM);
        return (const void *)getauxval(AT_PHDR);
    }
    // A library's first segment maps its header, unless it was linked to start elsewhere.
    unsigned char resident = 0;
    bool is_vdso = text_starts_with(object->l_name, "linux-vdso.so");
    const ElfW(Ehdr) *header = (const void *)(is_vdso ? getauxval(AT_SYSINFO_EHDR) : object->l_addr);
    bool mapped =
        header && !SYS(SYS_mincore, header, 1, &resident) && !memcmp(header->e_ident, ELFMAG, SELFMAG);
    *count = mapped ? header->e_phnum : 0;
    return mapped ? (const void *)((uintptr_t)header + header->e_phoff) : NULL;
}

static struct object_extent extent_of(const struct link_map *object)
{
    struct object_extent extent = {.object = object, .start = UINTPTR_MAX};
    size_t count = 0;
    for (const ElfW(Phdr) *segment = object_segments(object, &count); count; count--, segment++) {
        uintptr_t start = object->l_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            extent.unwind_index = (const void *)start;
        if (segment->p_type == PT_LOAD) {
            extent.start = start < extent.start ? start : extent.start;
            extent.end = start + segment->p_memsz;
        }
    }
    return extent;
}

struct extent_search {
    uintptr_t address;
    struct object_extent *found;
};

// Goes by segments, since other libraries are mapped into the gap that the kernel leaves in an older loader.
static bool holds_address(const struct link_map *object, void *context)
{
    const struct extent_search *search = context;
    if (object->l_addr > search->address)
        return false;
    size_t count = 0;
    for (const ElfW(Phdr) *segment = object_segments(object, &count); count; count--, segment++) {
        uintptr_t start = object->l_addr + segment->p_vaddr;
        uintptr_t last = start + segment->p_memsz - 1;
        uintptr_t page = search->address / PAGE;
        if (segment->p_type == PT_LOAD && page >= start / PAGE && page <= last / PAGE) {
            *search->found = extent_of(object);
            return true;
        }
    }
    return false;
}

bool object_at(const void *address, struct object_extent *found)
{
    object_finder *find = finder();
    if (!find)
        return object_find(holds_address, &(struct extent_search){(uintptr_t)address, found});
    struct found_object result;
    if (find(address, &result))
        return false;
    *found = (struct object_extent){result.object, result.start, result.end, result.unwind_index};
    return true;
}
