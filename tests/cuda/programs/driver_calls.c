// driver_calls ROUTE SCENARIO runs a scenario, reaching the driver by `dlsym`, by `cuGetProcAddress` or, when
// built with LINKED, by its exported names.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "leaktrace.h"
#include "tests/cuda/programs/scenario.h"

struct driver cu;
int last_device;

void check(int result, int expected, const char *call)
{
    if (result != expected) {
        fprintf(stderr, "%s returned %d, not %d\n", call, result, expected);
        exit(1);
    }
}

word use_device(int device)
{
    word context;
    int count;
    CHECK(cu.cuInit(0));
    CHECK(cu.cuDeviceGetCount(&count));
    last_device = count - 1;
    CHECK(cu.cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cu.cuCtxSetCurrent(context));
    return context;
}

void expect(size_t first, size_t last, size_t pinned)
{
    if (last_device)
        printf("{\"cuda:0\": %zu, \"cuda:%d\": %zu, \"pinned\": %zu}\n", first, last_device, last, pinned);
    else
        printf("{\"cuda:0\": %zu, \"pinned\": %zu}\n", first + last, pinned);
    fflush(stdout);
    leaktrace_step();
}

union padded_placement on_device(int device)
{
    union padded_placement padded = {.bytes = {0}};
    padded.placement.type = 1; // pinned, the only type that every driver has
    padded.placement.location = (struct location){LOCATION_DEVICE, device};
    return padded;
}

static void load_driver(const char *route)
{
#ifdef LINKED
    (void)route;
#define BY_LINKER(symbol, ...) cu.symbol = symbol;
    DRIVER_API(BY_LINKER)
#else
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    CHECK(!library);
#define BY_DLSYM(symbol, ...) cu.symbol = dlsym(library, #symbol);
    DRIVER_API(BY_DLSYM)
    if (strcmp(route, "cuGetProcAddress") != 0)
        return;
    // Both forms, each as found by the other.
    CHECK(cu.cuGetProcAddress_v2("cuGetProcAddress", (void **)&cu.cuGetProcAddress, 11030, 0, NULL));
    __typeof__(cu.cuGetProcAddress_v2) look_up;
    CHECK(cu.cuGetProcAddress("cuGetProcAddress", (void **)&look_up, 12000, 0));
#define BY_NAME(symbol, name, version, flags, ...)                                                           \
    CHECK(look_up(#name, (void **)&cu.symbol, version, flags, NULL));
    DRIVER_API(BY_NAME)
#endif
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                                       \
    {                                                                                                        \
#name, scenario_##name                                                                               \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(plain),          SCENARIO(pitched),     SCENARIO(managed),
                     SCENARIO(stream_ordered), SCENARIO(virtual),     SCENARIO(arrays),
                     SCENARIO(pinned),         SCENARIO(registered),  SCENARIO(graph_nodes),
                     SCENARIO(imported),       SCENARIO(context_end), SCENARIO(primary_end),
                     SCENARIO(errors),         SCENARIO(threads),     SCENARIO(fork),
                     SCENARIO(leak),           SCENARIO(mapped_leak), SCENARIO(out_of_memory)};
    for (size_t i = 0; argc == 3 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[2], scenarios[i].name) == 0) {
            load_driver(argv[1]);
            scenarios[i].run();
            return 0;
        }
    }
    fputs("usage: driver_calls ROUTE SCENARIO\n", stderr);
    return 2;
}
