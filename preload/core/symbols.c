#include "preload/core/symbols.h"

#include "preload/core/sys.h"
#include "preload/core/text.h"

enum { HIDDEN_VERSION = 0x8000 };

struct symbol_tables {
    const ElfW(Sym) * symbols;
    const char *strings;
    const uint32_t *gnu_hash, *old_hash;
    const ElfW(Half) * versions;
};

// The loader relocates these in place, except where the section is read-only. The comparison is signed for
// gVisor's vDSO, which is linked at the top of the address space.
static uintptr_t table_address(const struct link_map *object, const ElfW(Dyn) * entry)
{
    bool relocated = (intptr_t)entry->d_un.d_ptr >= (intptr_t)object->l_addr;
    return entry->d_un.d_ptr + (relocated ? 0 : object->l_addr);
}

const void *object_table(const struct link_map *object, long tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (const void *)table_address(object, entry);
    return NULL;
}

static struct symbol_tables tables_of(const struct link_map *object)
{
    struct symbol_tables tables = {0};
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t address = table_address(object, entry);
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

static const ElfW(Sym) * definition_in(const struct link_map *object, const char *name)
{
    struct symbol_tables tables = tables_of(object);
    if (!tables.symbols || !tables.strings)
        return NULL;
    uint32_t index = tables.gnu_hash   ? find_by_gnu_hash(&tables, name)
                     : tables.old_hash ? find_by_old_hash(&tables, name)
                                       : 0;
    return index ? &tables.symbols[index] : NULL;
}

bool symbol_is_function(const struct link_map *object, const char *name)
{
    const ElfW(Sym) *symbol = definition_in(object, name);
    return symbol &&
           (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC || ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC);
}

void *symbol_in(const struct link_map *object, const char *name)
{
    const ElfW(Sym) *symbol = definition_in(object, name);
    if (!symbol)
        return NULL;
    void *address = (void *)(object->l_addr + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

struct symbol_search {
    const char *name;
    bool looking;
    void *address;
};

static bool has_symbol(const struct link_map *object, void *context)
{
    struct symbol_search *search = context;
    if (search->looking && !(object->l_ld == _DYNAMIC && loaded_late()))
        search->address = symbol_in(object, search->name);
    search->looking |= object->l_ld == _DYNAMIC;
    return search->address;
}

void *symbol_next(const char *name)
{
    struct symbol_search search = {.name = name, .looking = loaded_late()};
    object_find(has_symbol, &search);
    return search.address;
}

void *symbol_first(const char *name)
{
    struct symbol_search search = {.name = name, .looking = true};
    object_find(has_symbol, &search);
    return search.address;
}

static bool has_soname(const struct link_map *object, void *soname)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_SONAME)
            return text_equals(tables_of(object).strings + entry->d_un.d_val, soname);
    return false;
}

void *symbol_linked_to(const struct link_map *user, const char *name)
{
    void *address = NULL;
    for (const ElfW(Dyn) *entry = user->l_ld; entry && entry->d_tag != DT_NULL && !address; entry++) {
        const struct link_map *needed =
            entry->d_tag == DT_NEEDED
                ? object_find(has_soname, (void *)(tables_of(user).strings + entry->d_un.d_val))
                : NULL;
        address = needed && needed->l_ld != _DYNAMIC ? symbol_in(needed, name) : NULL;
    }
    return address;
}
