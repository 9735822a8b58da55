// A library that defines a driver function itself and passes it on, as lazy loaders and GPU-sharing tools do.
#include <dlfcn.h>

#include "tests/cuda/driver_api.h"

int cuMemAlloc_v2(word *address, size_t size)
{
    int (*real)(word *, size_t) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemAlloc_v2");
    return real(address, size);
}
