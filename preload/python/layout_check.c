#include "preload/python/layout_check.h"

#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/python/types.h"

static const struct py_type *type_named(const struct py_layout *layout, const struct link_map *interpreter,
                                        const char *symbol)
{
    const char *object = symbol_in(interpreter, symbol);
    return object ? (const struct py_type *)(object + layout->header) : NULL;
}

static bool has_member(const struct py_type *type, const char *name, size_t offset)
{
    const struct py_member *member = type->members;
    while (member && member->name && !text_equals(member->name, name))
        member++;
    return member && member->name && (size_t)member->offset == offset;
}

bool layout_fits(const struct py_layout *layout, const struct link_map *interpreter)
{
    const struct py_type *object = type_named(layout, interpreter, "PyBaseObject_Type");
    const struct py_type *tuple = type_named(layout, interpreter, "PyTuple_Type");
    const struct py_type *code = type_named(layout, interpreter, "PyCode_Type");
    const struct py_type *generator = type_named(layout, interpreter, "PyGen_Type");
    // No pointer in a type can be followed until the header is known to be right.
    if (!object || !tuple || !code || !generator || object->basic_size != layout->header)
        return false;
    bool has_inline_frames = layout->minor > 10;
    return tuple->basic_size == layout->tuple_items && has_member(code, "co_filename", layout->code_file) &&
           has_member(code, "co_name", layout->code_name) &&
           has_member(code, "co_firstlineno", layout->code_first_line) &&
           has_member(code, "co_linetable", layout->code_lines) &&
           has_member(code, "co_stacksize", layout->code_stack_size) &&
           (!has_inline_frames ||
            (code->basic_size == layout->code_instructions &&
             generator->basic_size == (size_t)layout->generator_frame + layout->frame_locals));
}
