#include "preload/core/symbols.h"

#include "preload/core/sys.h"
#include "preload/core/text.h"

#include <string.h>
#include <sys/auxv.h>

enum { HIDDEN_VERSION = 0x8000 };

struct symbol_tables {
    const ElfW(Sym) * symbols;
    const char *strings;
    const uint32_t *gnu_hash, *old_hash;
    const ElfW(Half) * versions;
};

// glibc's struct dl_find_object, declared here so that the library also loads where that is missing.
struct found_object {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *object;
    const void *unwind_index;
    uint64_t reserved[7];
};

const struct link_map *object_first(void)
{
    return _r_debug.r_map;
}

static struct symbol_tables tables_of(const struct link_map *object)
{
    struct symbol_tables tables = {0};
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        // The loader relocates these in place, except where the section is read-only.
        uintptr_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < object->l_addr ? object->l_addr : 0);
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = (const void *)address;
        else if (entry->d_tag == DT_STRTAB)
            tables.strings = (const void *)address;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hash = (const void *)address;
        else if (entry->d_tag == DT_HASH)
            tables.old_hash = (const void *)address;
        else if (entry->d_tag == DT_VERSYM)
            tables.versions = (const void *)address;
    }
    return tables;
}

static bool defines(const struct symbol_tables *tables, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) != STT_TLS &&
           !(tables->versions && tables->versions[index] & HIDDEN_VERSION) &&
           text_equals(tables->strings + symbol->st_name, name);
}

static uint32_t find_by_gnu_hash(const struct symbol_tables *tables, const char *name)
{
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    const uint32_t *header = tables->gnu_hash;
    const uint32_t *buckets = header + 4 + 2 * (size_t)header[2];
    const uint32_t *chain = buckets + header[0] - header[1];
    for (uint32_t index = header[0] ? buckets[hash % header[0]] : 0; index; index++) {
        if ((chain[index] | 1) == (hash | 1) && defines(tables, index, name))
            return index;
        if (chain[index] & 1)
            break;
    }
    return 0;
}

static uint32_t find_by_old_hash(const struct symbol_tables *tables, const char *name)
{
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (unsigned char)*c;
        hash = (hash ^ (hash & 0xf0000000) >> 24) & 0x0fffffff;
    }
    uint32_t count = tables->old_hash[0];
    const uint32_t *buckets = tables->old_hash + 2;
    uint32_t index = count ? buckets[hash % count] : 0;
    while (index && !defines(tables, index, name))
        index = buckets[count + index];
    return index;
}

void *symbol_in(const struct link_map *object, const char *name)
{
    struct symbol_tables tables = tables_of(object);
    if (!tables.symbols || !tables.strings)
        return NULL;
    uint32_t index = tables.gnu_hash   ? find_by_gnu_hash(&tables, name)
                     : tables.old_hash ? find_by_old_hash(&tables, name)
                                       : 0;
    if (!index)
        return NULL;
    void *address = (void *)(object->l_addr + tables.symbols[index].st_value);
    return ELF64_ST_TYPE(tables.symbols[index].st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)()
                                                                         : address;
}

static void *symbol_from(const struct link_map *object, const char *name)
{
    void *address = NULL;
    for (; object && !address; object = object->l_next)
        address = symbol_in(object, name);
    return address;
}

void *symbol_next(const char *name)
{
    const struct link_map *self = object_first();
    while (self && self->l_ld != _DYNAMIC)
        self = self->l_next;
    return self ? symbol_from(self->l_next, name) : NULL;
}

void *symbol_first(const char *name)
{
    return symbol_from(object_first(), name);
}

const struct link_map *object_named(const char *prefix)
{
    const struct link_map *object = object_first();
    while (object && !text_starts_with(text_file_name(object->l_name), prefix))
        object = object->l_next;
    return object;
}

const ElfW(Phdr) * object_segments(const struct link_map *object, size_t *count)
{
    if (object == object_first()) {
        *count = getauxval(AT_PHNUM);
        return (const void *)getauxval(AT_PHDR);
    }
    // A library's first segment maps its header, unless it was linked to start elsewhere.
    unsigned char resident = 0;
    const ElfW(Ehdr) *header = (const void *)object->l_addr;
    bool mapped =
        header && !SYS(SYS_mincore, header, 1, &resident) && !memcmp(header->e_ident, ELFMAG, SELFMAG);
    *count = mapped ? header->e_phnum : 0;
    return mapped ? (const void *)(object->l_addr + header->e_phoff) : NULL;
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

bool object_at(const void *address, struct object_extent *found)
{
    static int (*find_object)(const void *, struct found_object *);
    static bool looked;
    if (!ACQUIRE(looked)) {
        STORE(find_object, symbol_first("_dl_find_object"));
        RELEASE(looked, true);
    }
    struct found_object result;
    if (find_object) {
        if (find_object(address, &result))
            return false;
        *found = (struct object_extent){result.object, result.start, result.end, result.unwind_index};
        return true;
    }
    for (const struct link_map *object = object_first(); object; object = object->l_next) {
        if (object->l_addr > (uintptr_t)address)
            continue;
        *found = extent_of(object);
        if ((uintptr_t)address >= found->start && (uintptr_t)address < found->end)
            return true;
    }
    return false;
}
