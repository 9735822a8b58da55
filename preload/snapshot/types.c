// Types of native blocks, from their vtables and RTTI (the Itanium C++ ABI). No layout of PyTorch's is
// assumed, beyond a reference count after the vtable pointer.
#include "preload/core/table.h"
#include "preload/core/text.h"
#include "preload/snapshot/maps.h"
#include "preload/snapshot/walk.h"

struct native_type {
    const char *name;
    enum object_class class;
    bool intrusive;
};

static const struct {
    const char *name;
    enum object_class class;
} bases[] = {
    {"N3c1010TensorImplE", CLASS_TENSOR},
    {"N3c1011StorageImplE", CLASS_STORAGE},
    {"N3c1021AutogradMetaInterfaceE", CLASS_META},
    {"N5torch8autograd4NodeE", CLASS_NODE},
    {"N5torch8autograd15FunctionPreHookE", CLASS_HOOK},
    {"N5torch8autograd16FunctionPostHookE", CLASS_HOOK},
    {"N5torch8autograd22PostAccumulateGradHookE", CLASS_HOOK},
    {"N5torch8autograd18SavedVariableHooksE", CLASS_SAVED_HOOKS},
};

static struct table by_vtable;
static const struct native_type no_type;

static bool in_library(uintptr_t address)
{
    const struct mapped *mapped = maps_find(address);
    return mapped && mapped->from_file;
}

// The type_info that a vtable pointer leads to, or 0.
static uintptr_t type_info_of(uintptr_t vtable)
{
    if (vtable % 8 || !in_library(vtable - 16) || FIELD(uintptr_t, vtable, -16))
        return 0;
    uintptr_t info = FIELD(uintptr_t, vtable, -8);
    return info % 8 == 0 && in_library(info) && in_library(FIELD(uintptr_t, info, 8)) ? info : 0;
}

static const char *name_of(uintptr_t info)
{
    const char *name = FIELD(const char *, info, 8);
    return name + (*name == '*'); // marks a type that is local to its file
}

// A type_info's own class says how it lists its bases.
static const char *kind_of(uintptr_t info)
{
    uintptr_t own = type_info_of(FIELD(uintptr_t, info, 0));
    return own && text_starts_with(name_of(own), "N10__cxxabiv1") ? name_of(own) : NULL;
}

// Only the bases that share the object's address are followed.
static uintptr_t first_base(uintptr_t info)
{
    const char *kind = kind_of(info);
    if (kind && strstr(kind, "__si_class"))
        return FIELD(uintptr_t, info, 16);
    for (size_t i = 0; kind && strstr(kind, "__vmi_class") && i < FIELD(uint32_t, info, 20); i++)
        if (FIELD(long, info, 32 + 16 * i) >> 8 == 0)
            return FIELD(uintptr_t, info, 24 + 16 * i);
    return 0;
}

static const struct native_type *type_at(uintptr_t object)
{
    uintptr_t vtable = FIELD(uintptr_t, object, 0);
    struct native_type *type = table_find(&by_vtable, vtable, 0);
    if (type || !in_library(vtable))
        return type ? type : &no_type;
    if (!(type = memory_keep(sizeof *type)))
        return &no_type;
    table_put(&by_vtable, vtable, 0, type);
    uintptr_t info = type_info_of(vtable);
    if (!info || !kind_of(info))
        return type;
    *type = (struct native_type){name_of(info), CLASS_NATIVE, false};
    for (; info; info = first_base(info)) {
        type->intrusive |= !strcmp(name_of(info), "N3c1020intrusive_ptr_targetE");
        for (size_t i = 0; i < COUNT_OF(bases); i++)
            if (!strcmp(name_of(info), bases[i].name))
                type->class = bases[i].class;
    }
    return type;
}

static void set_count(struct object *object, uint32_t count)
{
    object->references = count;
    object->marks |=
        count ? MARK_COUNTED : MARK_OPAQUE; // with no owner left, only weak references keep its memory
    if (!count) {
        object->class = CLASS_BLOCK;
        object->marks &= ~MARK_TORCH;
    }
}

static void set_type(struct object *object, const struct native_type *type)
{
    object->type = type->name;
    object->class = type->class;
    if (type->class >= CLASS_TENSOR && type->class != CLASS_HOOK) // a hook's lambda may hold weak pointers
        object->marks |= MARK_TORCH;
}

static void identify(uintptr_t id)
{
    struct object *object = OBJECT(id);
    const struct native_type *type = type_at(object->address);
    if (!type->name)
        return;
    set_type(object, type);
    if (text_starts_with(type->name, "St23_Sp_counted_ptr_inplace") && object->size >= 24) {
        object->self += 16;
        object->marks |= MARK_SHARED;
        if (type_at(object->self)->name)
            set_type(object, type_at(object->self));
        set_count(object, FIELD(uint32_t, object->address, 8));
    } else if (text_starts_with(type->name, "St19_Sp_counted_deleter") ||
               text_starts_with(type->name, "St15_Sp_counted_ptr")) {
        object->marks |= MARK_CONTROL | MARK_SHARED;
        set_count(object, FIELD(uint32_t, object->address, 8));
    } else if (type->intrusive) {
        set_count(object, FIELD(uint32_t, object->address, 8));
    }
}

// The object's pointer is the control block's last word.
static void join_control_block(uintptr_t id)
{
    struct object *control = OBJECT(id);
    uintptr_t address = FIELD(uintptr_t, control->address, control->size / 8 * 8 - 8);
    object_id managed = control->references ? graph_block_at(address) : 0;
    if (!managed || OBJECT(managed)->address != address || OBJECT(managed)->marks & MARK_COUNTED ||
        tag_kind(OBJECT(managed)->tag) != BLOCK_NATIVE)
        return;
    OBJECT(managed)->marks |= MARK_SHARED;
    set_count(OBJECT(managed), control->references);
    control->other = managed;
    control->class = CLASS_BLOCK;
    control->marks = (control->marks & ~MARK_COUNTED) | MARK_OPAQUE;
    graph_link(managed, id, LINK_POINTER, RANK_CERTAIN, 0);
}

// A tensor made during an import is young, but the storage and AutogradMeta that it starts with are not.
static void adopt_old_parts(uintptr_t id)
{
    for (size_t offset = 16; offset <= 32; offset += 8) {
        uintptr_t address = FIELD(uintptr_t, OBJECT(id)->self, offset);
        struct block block = shadow_find_small(address);
        if (!tag_is_old(block.tag) || graph_exactly(address) || type_at(address)->class < CLASS_TENSOR)
            continue;
        object_id part =
            graph_add((struct object){address, address, block.size, block.tag, .marks = MARK_YOUNG});
        graph_register(part);
        graph_filter_add(address, block.size);
        identify(part);
    }
}

void types_identify(void)
{
    for (object_id id = 1; id < graph.blocks_end; id++)
        if (OBJECT(id)->class == CLASS_BLOCK && OBJECT(id)->size >= 8 && !guarded(identify, id))
            OBJECT(id)->marks |= MARK_OPAQUE;
    for (object_id id = 1; id < graph.blocks_end; id++) {
        if (OBJECT(id)->marks & MARK_CONTROL)
            guarded(join_control_block, id);
        else if (OBJECT(id)->class == CLASS_TENSOR)
            guarded(adopt_old_parts, id);
    }
}

void type_identify_old(object_id id)
{
    const struct native_type *type = type_at(OBJECT(id)->address);
    OBJECT(id)->type = type->name;
    OBJECT(id)->class = type->name ? CLASS_NATIVE : CLASS_BLOCK;
}
