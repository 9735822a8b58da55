// A stand-in for the CUDA 13 runtime. It reaches the driver as the real one does: dlopen, one dlsym, and then
// cuGetProcAddress. Preloaded, it hides the real functions of the same names. Kernels do not run, and what is
// copied from a device is zeros.
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/driver_api.h"
#include "tests/cuda/standins/device_properties.h"

#ifndef PUBLIC
#define PUBLIC __attribute__((visibility("default")))
#endif

enum { VERSION = 13020, DEVICE_LIMIT = 8, DEVICE_TO_HOST = 2 };

static struct driver driver;
static int (*get_proc_address)(const char *, void **, int, word, int *);
static int (*launch_kernel)(const void *);
static _Atomic word contexts[DEVICE_LIMIT];
static _Thread_local int device, last_error;

static void load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    get_proc_address = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    if (!get_proc_address)
        abort();
    get_proc_address("cuGetProcAddress", (void **)&get_proc_address, 12000, 0, NULL);
#define LOOK_UP(symbol, name, version, flags, ...)                                                           \
    get_proc_address(#name, (void **)&driver.symbol, version, flags, NULL);
    DRIVER_API(LOOK_UP)
    launch_kernel = dlsym(library, "cuLaunchKernel");
    driver.cuInit(0);
}

static const struct driver *loaded(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    return &driver;
}

// The driver, with the current device's primary context made current.
static const struct driver *ready(void)
{
    word context = contexts[device];
    if (!context) {
        loaded()->cuDevicePrimaryCtxRetain(&context, device);
        contexts[device] = context;
    }
    driver.cuCtxSetCurrent(context);
    return &driver;
}

// The runtime shares the driver's codes for the errors that occur here.
static int kept(int result)
{
    if (result != DRIVER_SUCCESS)
        last_error = result;
    return result;
}

PUBLIC int cudaGetLastError(void)
{
    int error = last_error;
    last_error = 0;
    return error;
}

PUBLIC int cudaPeekAtLastError(void)
{
    return last_error;
}

PUBLIC int cudaDriverGetVersion(int *version)
{
    return loaded()->cuDriverGetVersion(version);
}

PUBLIC int cudaGetDriverEntryPointByVersion(const char *name, void **function, int version, word flags,
                                            int *status)
{
    // PyTorch insists on finding some functions that it will not call here.
    loaded();
    int result = get_proc_address(name, function, version, flags, status);
    if (!*function && strncmp(name, "cuLogs", strlen("cuLogs")) != 0) {
        *function = (void *)abort;
        *status = 0;
    }
    return result;
}

PUBLIC int cudaGetDeviceCount(int *count)
{
    return loaded()->cuDeviceGetCount(count);
}

PUBLIC int cudaGetDevice(int *current)
{
    *current = device;
    return 0;
}

PUBLIC int cudaSetDevice(int wanted)
{
    device = wanted;
    ready();
    return 0;
}

PUBLIC int cudaDeviceReset(void)
{
    contexts[device] = 0;
    return kept(loaded()->cuDevicePrimaryCtxReset(device));
}

PUBLIC int cudaMemGetInfo(size_t *available, size_t *total)
{
    return kept(ready()->cuMemGetInfo_v2(available, total));
}

PUBLIC int cudaGetDeviceProperties(struct device_properties *properties, int which)
{
    *properties = (struct device_properties){.name = "Stand-in",
                                             .shared_per_block = 48 << 10,
                                             .warp = 32,
                                             .threads_per_block = 1024,
                                             .block_limits = {1024, 1024, 64},
                                             .grid_limits = {INT32_MAX, 65535, 65535},
                                             .major = 8,
                                             .processors = 8,
                                             .threads_per_processor = 2048};
    size_t available;
    return cudaMemGetInfo(&available, &properties->memory);
}

// CUDA 12's, whose structure has two of those fields further on.
PUBLIC int cudaGetDeviceProperties_v2(struct device_properties *properties, int which)
{
    enum { PROCESSORS = 388, THREADS_PER_PROCESSOR = 624 };
    int result = cudaGetDeviceProperties(properties, which);
    memcpy((char *)properties + PROCESSORS, &properties->processors, sizeof(int));
    memcpy((char *)properties + THREADS_PER_PROCESSOR, &properties->threads_per_processor, sizeof(int));
    return result;
}

PUBLIC int cudaMalloc(word *address, size_t size)
{
    *address = 0;
    return size ? kept(ready()->cuMemAlloc_v2(address, size)) : 0;
}

PUBLIC int cudaMallocManaged(word *address, size_t size, unsigned flags)
{
    return kept(ready()->cuMemAllocManaged(address, size, flags));
}

PUBLIC int cudaMallocPitch(word *address, size_t *pitch, size_t width, size_t height)
{
    return kept(ready()->cuMemAllocPitch_v2(address, pitch, width, height, 4));
}

PUBLIC int cudaFree(word address)
{
    ready();
    return address ? kept(driver.cuMemFree_v2(address)) : 0;
}

PUBLIC int cudaMallocAsync(word *address, size_t size, word stream)
{
    return kept(ready()->cuMemAllocAsync(address, size, stream));
}

PUBLIC int cudaFreeAsync(word address, word stream)
{
    return kept(ready()->cuMemFreeAsync(address, stream));
}

PUBLIC int cudaHostAlloc(void **memory, size_t size, unsigned flags)
{
    return kept(ready()->cuMemHostAlloc(memory, size, flags));
}

PUBLIC int cudaFreeHost(void *memory)
{
    return kept(ready()->cuMemFreeHost(memory));
}

PUBLIC int cudaHostRegister(void *memory, size_t size, unsigned flags)
{
    return kept(ready()->cuMemHostRegister_v2(memory, size, flags));
}

PUBLIC int cudaHostUnregister(void *memory)
{
    return kept(ready()->cuMemHostUnregister(memory));
}

PUBLIC int cudaDeviceGetDefaultMemPool(word *pool, int which)
{
    return kept(loaded()->cuDeviceGetDefaultMemPool(pool, which));
}

// Every attribute that PyTorch reads is a count of bytes, and the stand-in's pools keep nothing in reserve.
PUBLIC int cudaMemPoolGetAttribute(word pool, int attribute, uint64_t *value)
{
    int previous = device;
    word candidate = 0;
    for (device = 0; cudaDeviceGetDefaultMemPool(&candidate, device) == 0 && candidate != pool;)
        device++;
    size_t available = 0, total = 0;
    int result = cudaMemGetInfo(&available, &total);
    device = previous;
    *value = total - available;
    return result;
}

PUBLIC int cudaStreamCreateWithPriority(word *stream, unsigned flags, int priority)
{
    return kept(ready()->cuStreamCreateWithPriority(stream, flags, priority));
}

PUBLIC int cudaMemcpyAsync(void *to, const void *from, size_t size, int direction, word stream)
{
    if (direction == DEVICE_TO_HOST)
        memset(to, 0, size);
    return 0;
}

PUBLIC int __cudaGetKernel(const void **kernel, const void *function)
{
    *kernel = function;
    return 0;
}

PUBLIC int __cudaLaunchKernel(const void *kernel)
{
    loaded();
    return kept(launch_kernel(kernel));
}

PUBLIC int cudaLaunchKernel(const void *function)
{
    loaded();
    return kept(launch_kernel(function));
}

// cuBLAS chooses among its kernels by shape.
PUBLIC int cublasSgemm_v2(void *handle, int transpose_a, int transpose_b, int rows, int columns)
{
    static const char kernels[64];
    return cudaLaunchKernel(&kernels[(size_t)columns % sizeof kernels]);
}

PUBLIC __typeof__(cublasSgemm_v2) cublasGemmEx __attribute__((alias("cublasSgemm_v2")));
