// The stand-in driver's start-up, look-ups, devices, contexts and streams.
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/standins/gpu.h"

enum { VERSION = 13020, SYMBOL_NOT_FOUND = 1 };

static struct {
    word context;
    int references;
    bool active;
} primaries[DEVICE_COUNT];

static void inject(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    if (initialize)
        initialize();
}

int cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, inject);
    return DRIVER_SUCCESS;
}

int cuDriverGetVersion(int *version)
{
    *version = VERSION;
    return DRIVER_SUCCESS;
}

int cuGetProcAddress_v2(const char *name, void **function, int version, word flags, int *status)
{
#define ROW(symbol, name, since, flags, ...) {#name, since, flags, (void *)(symbol)},
    static const struct {
        const char *name;
        int since;
        word flags;
        void *function;
    } rows[] = {DRIVER_API(ROW)};
    *function = NULL;
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (strcmp(rows[i].name, name) == 0 && rows[i].since <= version && !(rows[i].flags & ~flags))
            *function = rows[i].function;
    if (status)
        *status = *function ? 0 : SYMBOL_NOT_FOUND;
    return DRIVER_SUCCESS;
}

int cuGetProcAddress(const char *name, void **function, int version, word flags)
{
    return cuGetProcAddress_v2(name, function, version, flags, NULL);
}

int cuGetErrorString(int error, const char **text)
{
    *text = error == DRIVER_OUT_OF_MEMORY ? "out of memory" : "refused by the stand-in";
    return DRIVER_SUCCESS;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return DRIVER_SUCCESS;
}

int cuDeviceGetCount(int *count)
{
    *count = DEVICE_COUNT;
    return DRIVER_SUCCESS;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = 0;
    return DRIVER_SUCCESS;
}

static int create_context(word *context, int device)
{
    int result = object_create(context, (struct object){.kind = CONTEXT, .device = device});
    if (result == DRIVER_SUCCESS)
        current_context = *context;
    return result;
}

static void end_context(word context)
{
    announce_context_end(context);
    objects_end_with(context);
}

static int destroy_context(word context)
{
    if (!object_find(context, CONTEXT))
        return DRIVER_INVALID_CONTEXT;
    end_context(context);
    if (current_context == context)
        current_context = 0;
    return object_release(context, CONTEXT);
}

int cuCtxCreate_v2(word *context, unsigned flags, int device)
{
    DRIVER_CALL(235, create_context(context, device), (word)context, flags, device);
}

int cuCtxDestroy_v2(word context)
{
    DRIVER_CALL(322, destroy_context(context), context);
}

int cuCtxDetach(word context)
{
    DRIVER_CALL(13, destroy_context(context), context);
}

int cuCtxSetCurrent(word context)
{
    current_context = context;
    return DRIVER_SUCCESS;
}

int cuCtxGetCurrent(word *context)
{
    *context = current_context;
    return DRIVER_SUCCESS;
}

int cuCtxGetDevice(int *device)
{
    if (current_device() == ON_HOST)
        return DRIVER_INVALID_CONTEXT;
    *device = current_device();
    return DRIVER_SUCCESS;
}

static int retain_primary(word *context, int device)
{
    if (!primaries[device].context)
        object_create(&primaries[device].context, (struct object){.kind = CONTEXT, .device = device});
    primaries[device].references++;
    primaries[device].active = true;
    *context = primaries[device].context;
    return DRIVER_SUCCESS;
}

static int reset_primary(int device)
{
    if (primaries[device].active)
        end_context(primaries[device].context);
    primaries[device].active = false;
    return DRIVER_SUCCESS;
}

static int release_primary(int device)
{
    if (!primaries[device].references)
        return DRIVER_INVALID_CONTEXT;
    return --primaries[device].references ? DRIVER_SUCCESS : reset_primary(device);
}

int cuDevicePrimaryCtxRetain(word *context, int device)
{
    DRIVER_CALL(386, retain_primary(context, device), (word)context, device);
}

int cuDevicePrimaryCtxRelease(int device)
{
    DRIVER_CALL(387, release_primary(device), device);
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
    DRIVER_CALL(544, release_primary(device), device);
}

int cuDevicePrimaryCtxReset(int device)
{
    DRIVER_CALL(389, reset_primary(device), device);
}

int cuDevicePrimaryCtxReset_v2(int device)
{
    DRIVER_CALL(545, reset_primary(device), device);
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active)
{
    *flags = 0;
    *active = primaries[device].active;
    return DRIVER_SUCCESS;
}

static int create_stream(word *stream)
{
    return object_create(
        stream, (struct object){.kind = STREAM, .device = current_device(), .owner = current_context});
}

int cuStreamCreate(word *stream, unsigned flags)
{
    DRIVER_CALL(124, create_stream(stream), (word)stream, flags);
}

int cuStreamCreateWithPriority(word *stream, unsigned flags, int priority)
{
    DRIVER_CALL(367, create_stream(stream), (word)stream, flags, priority);
}

int cuStreamDestroy_v2(word stream)
{
    DRIVER_CALL(326, object_release(stream, STREAM), stream);
}
