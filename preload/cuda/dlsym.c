// The CUDA runtime, shared or static, finds the driver's functions with dlsym, which exported names do not
// catch. Only look-ups of watched functions are answered here. Every other goes to the real dlsym untouched.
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

struct route dlsym_route(void *handle, const char *symbol);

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

static bool is_ours(const void *address)
{
    return library_at(address) == library_at((const void *)dlsym_route);
}

// With no driver loaded, our own export must not be found. Searching behind this library fails as the
// program's look-up would have, and leaves the error for dlerror.
static bool only_we_define(const char *symbol)
{
    return !symbol_next(symbol) && is_ours(symbol_first(symbol));
}

struct route dlsym_route(void *handle, const char *symbol)
{
    dlsym_function *real = real_dlsym();
    const struct cuda_function *function =
        symbol && symbol[0] == 'c' && symbol[1] == 'u' ? function_by_symbol(symbol) : NULL;
    if (!function)
        return (struct route){.jump_to = real};
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT) {
        if (only_we_define(symbol))
            return (struct route){.answer = real(RTLD_NEXT, symbol)};
        return (struct route){.jump_to = real};
    }

    // With a handle, it makes no difference who asks.
    void *found = real(handle, symbol);
    if (is_ours(found)) // the handle of the whole program
        found = real(RTLD_NEXT, symbol);
    const struct backend *backend = backend_chosen();
    if (library_is_nvidia(library_at(found)) && backend->wants_wrapper(function))
        found = wrapper_for(function, found, backend->call);
    return (struct route){.answer = found};
}
