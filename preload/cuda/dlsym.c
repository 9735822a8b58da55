// The CUDA runtime, shared or static, finds the driver's functions with dlsym.
// Only look-ups of watched functions are answered here. Every other goes to the real dlsym untouched.
#include "preload/cuda/dlsym.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "preload/core/symbols.h"
#include "preload/cuda/backend.h"
#include "preload/cuda/libraries.h"

typedef void *dlsym_function(void *handle, const char *symbol);

struct route {
    void *answer;
    dlsym_function *jump_to; // if not null, dlsym_entry.S jumps here in place of returning the answer
};

struct route dlsym_route(void *handle, const char *symbol, const void *caller);

static dlsym_function *real_dlsym(void)
{
    static dlsym_function *_Atomic cached;
    dlsym_function *real = atomic_load_explicit(&cached, memory_order_relaxed);
    if (!real) {
        real = symbol_next("dlsym");
        atomic_store_explicit(&cached, real, memory_order_relaxed);
    }
    return real;
}

void *dlsym_for(const struct link_map *user, const char *name)
{
    void *global = real_dlsym()(RTLD_DEFAULT, name);
    dlerror();
    const struct link_map *owner = library_at(global);
    if (!owner || symbol_in(owner, name) != global) // an executable's stub for another's function
        global = NULL;
    // Triton and PyTorch each bring a CUPTI, with symbol versions of its own.
    if (global && !object_table(owner, DT_VERDEF))
        return global;
    void *local = symbol_in(user, name);
    local = local ? local : symbol_linked_to(user, name);
    return local ? local : global;
}

struct route dlsym_route(void *handle, const char *symbol, const void *caller)
{
    dlsym_function *real = real_dlsym();
    const struct cuda_function *function = symbol ? function_by_symbol(symbol) : NULL;
    // Whoever asks for the next one stands before the driver, and links.c has wrapped the calls to it.
    if (!function || handle == RTLD_NEXT)
        return (struct route){.jump_to = real};

    // With a handle, it makes no difference who asks.
    const struct link_map *user = library_at(caller);
    void *found = handle == RTLD_DEFAULT && user ? dlsym_for(user, symbol) : real(handle, symbol);
    const struct backend *backend = backend_chosen();
    if (library_is_nvidia(library_at(found)) && backend->wants_wrapper(function))
        return (struct route){.answer = wrapper_for(function, found, backend->call)};
    return (struct route){.jump_to = real};
}
