#include "preload/cuda/libraries.h"

#include <stdatomic.h>

#include "preload/core/symbols.h"
#include "preload/core/text.h"

const struct link_map *library_at(const void *address)
{
    struct object_extent extent;
    return address && object_at(address, &extent) ? extent.object : NULL;
}

bool library_is(const struct link_map *object, const char *prefix)
{
    return object && text_starts_with(text_file_name(object->l_name), prefix);
}

bool library_is_nvidia(const struct link_map *object)
{
    return library_is(object, DRIVER_LIBRARY) || library_is(object, RUNTIME_LIBRARY) ||
           library_is(object, CUPTI_LIBRARY);
}

void *library_symbol(const char *prefix, const char *symbol)
{
    const struct link_map *object = object_named(prefix);
    return object ? symbol_in(object, symbol) : NULL;
}

void *library_function(void *_Atomic *cache, const char *prefix, const char *symbol)
{
    void *function = atomic_load(cache);
    const struct link_map *object = library_at(function);
    if (object && symbol_in(object, symbol) == function)
        return function;
    function = library_symbol(prefix, symbol);
    atomic_store(cache, function);
    return function;
}
