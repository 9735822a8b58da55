#include "preload/core/patch.h"

#include "preload/core/symbols.h"

#include <sys/mman.h>

static bool was_made_read_only(const struct link_map *object, uintptr_t page)
{
    size_t count = 0;
    const ElfW(Phdr) *segments = object_segments(object, &count);
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = object->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type == PT_GNU_RELRO && page + PAGE > start &&
            page + PAGE <= start + segments[i].p_memsz)
            return true;
    }
    return false;
}

static bool is_in_data(const struct link_map *object, uintptr_t address)
{
    size_t count = 0;
    for (const ElfW(Phdr) *segment = object_segments(object, &count); count; count--, segment++)
        if (segment->p_type == PT_LOAD && address - (object->l_addr + segment->p_vaddr) < segment->p_memsz)
            return segment->p_flags & PF_W;
    return false;
}

bool patch_pointer(void **slot, void *old, void *new)
{
    struct object_extent extent;
    if (!object_at(slot, &extent) || !is_in_data(extent.object, (uintptr_t)slot))
        return false;
    uintptr_t page = (uintptr_t)slot & -(uintptr_t)PAGE;
    bool is_constant = was_made_read_only(extent.object, page);
    if (is_constant && SYS(SYS_mprotect, page, PAGE, PROT_READ | PROT_WRITE))
        return false;
    bool patched = __atomic_compare_exchange_n(slot, &old, new, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    if (is_constant)
        SYS(SYS_mprotect, page, PAGE, PROT_READ);
    return patched;
}

static size_t dynamic_number(const struct link_map *object, long tag)
{
    const ElfW(Dyn) *entry = object->l_ld;
    while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry && entry->d_tag == tag ? entry->d_un.d_val : 0;
}

void slots_each(const struct link_map *object, slot_visitor *visit, void *context)
{
    const ElfW(Sym) *symbols = object_table(object, DT_SYMTAB);
    const char *strings = object_table(object, DT_STRTAB);
    const struct {
        const ElfW(Rela) * rows;
        size_t bytes, nameless; // those without a symbol come first
    } tables[] = {{object_table(object, DT_JMPREL), dynamic_number(object, DT_PLTRELSZ), 0},
                  {object_table(object, DT_RELA), dynamic_number(object, DT_RELASZ),
                   dynamic_number(object, DT_RELACOUNT)}};
    for (size_t table = 0; symbols && strings && table < COUNT_OF(tables); table++) {
        const ElfW(Rela) *rows = tables[table].rows;
        for (size_t i = tables[table].nameless; rows && i < tables[table].bytes / sizeof *rows; i++) {
            bool is_variable = ARCH_RELOCATION_FILLS_VARIABLE(ELF64_R_TYPE(rows[i].r_info));
            if (is_variable ? !rows[i].r_addend : ARCH_RELOCATION_FILLS_SLOT(ELF64_R_TYPE(rows[i].r_info)))
                visit(&(struct slot){object, strings + symbols[ELF64_R_SYM(rows[i].r_info)].st_name,
                                     (void **)(object->l_addr + rows[i].r_offset), is_variable},
                      context);
        }
    }
}

// Until then, it leads into its own object.
bool slot_is_unbound(const struct slot *slot)
{
    void *target = LOAD(*slot->address);
    struct object_extent extent;
    return !slot->is_variable && target && object_at(target, &extent) && extent.object == slot->object &&
           target != symbol_in(slot->object, slot->name);
}
