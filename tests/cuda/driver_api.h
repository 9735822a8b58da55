// The driver functions that the test programs call and the stand-in defines, so that neither needs the
// toolkit. Handles and device addresses are plain words, and parameter structs are filled in through
// preload/cuda/nvidia.h.
#pragma once

#include "preload/cuda/nvidia.h"

typedef uint64_t word;

enum { DRIVER_INVALID_VALUE = 1, DRIVER_INVALID_CONTEXT = 201, DRIVER_NOT_SUPPORTED = 801 };
enum { PER_THREAD_STREAM = 2 }; // a flag of cuGetProcAddress

struct ipc_handle {
    char bytes[64];
};

// X(symbol, name for cuGetProcAddress, first version, cuGetProcAddress flags, parameters...)
// clang-format off
#define DRIVER_API(X) \
    X(cuInit, cuInit, 2000, 0, unsigned flags) \
    X(cuDriverGetVersion, cuDriverGetVersion, 2020, 0, int *version) \
    X(cuGetProcAddress, cuGetProcAddress, 11030, 0, const char *name, void **function, int version, word flags) \
    X(cuGetProcAddress_v2, cuGetProcAddress, 12000, 0, const char *name, void **function, int version, word flags, int *status) \
    X(cuGetErrorString, cuGetErrorString, 6000, 0, int error, const char **text) \
    X(cuDeviceGet, cuDeviceGet, 2000, 0, int *device, int ordinal) \
    X(cuDeviceGetCount, cuDeviceGetCount, 2000, 0, int *count) \
    X(cuDeviceGetAttribute, cuDeviceGetAttribute, 2000, 0, int *value, int attribute, int device) \
    X(cuCtxCreate_v2, cuCtxCreate, 3020, 0, word *context, unsigned flags, int device) \
    X(cuCtxDestroy_v2, cuCtxDestroy, 4000, 0, word context) \
    X(cuCtxDetach, cuCtxDetach, 2000, 0, word context) \
    X(cuCtxSetCurrent, cuCtxSetCurrent, 4000, 0, word context) \
    X(cuCtxGetCurrent, cuCtxGetCurrent, 4000, 0, word *context) \
    X(cuCtxGetDevice, cuCtxGetDevice, 2000, 0, int *device) \
    X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, 7000, 0, word *context, int device) \
    X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease, 7000, 0, int device) \
    X(cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxRelease, 11000, 0, int device) \
    X(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset, 7000, 0, int device) \
    X(cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxReset, 11000, 0, int device) \
    X(cuDevicePrimaryCtxGetState, cuDevicePrimaryCtxGetState, 7000, 0, int device, unsigned *flags, int *active) \
    X(cuStreamCreate, cuStreamCreate, 2000, 0, word *stream, unsigned flags) \
    X(cuStreamCreateWithPriority, cuStreamCreateWithPriority, 5050, 0, word *stream, unsigned flags, int priority) \
    X(cuStreamDestroy_v2, cuStreamDestroy, 4000, 0, word stream) \
    X(cuMemGetInfo_v2, cuMemGetInfo, 3020, 0, size_t *available, size_t *total) \
    X(cuMemAlloc_v2, cuMemAlloc, 3020, 0, word *address, size_t size) \
    X(cuMemAllocPitch_v2, cuMemAllocPitch, 3020, 0, word *address, size_t *pitch, size_t width, size_t height, unsigned element) \
    X(cuMemAllocManaged, cuMemAllocManaged, 6000, 0, word *address, size_t size, unsigned flags) \
    X(cuMemFree_v2, cuMemFree, 3020, 0, word address) \
    X(cuMemAllocAsync, cuMemAllocAsync, 11020, 0, word *address, size_t size, word stream) \
    X(cuMemAllocAsync_ptsz, cuMemAllocAsync, 11020, 2, word *address, size_t size, word stream) \
    X(cuMemAllocFromPoolAsync, cuMemAllocFromPoolAsync, 11020, 0, word *address, size_t size, word pool, word stream) \
    X(cuMemAllocFromPoolAsync_ptsz, cuMemAllocFromPoolAsync, 11020, 2, word *address, size_t size, word pool, word stream) \
    X(cuMemFreeAsync, cuMemFreeAsync, 11020, 0, word address, word stream) \
    X(cuMemFreeAsync_ptsz, cuMemFreeAsync, 11020, 2, word address, word stream) \
    X(cuDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool, 11020, 0, word *pool, int device) \
    X(cuMemPoolCreate, cuMemPoolCreate, 11020, 0, word *pool, const struct placement *placement) \
    X(cuMemPoolDestroy, cuMemPoolDestroy, 11020, 0, word pool) \
    X(cuMemGetAllocationGranularity, cuMemGetAllocationGranularity, 10020, 0, size_t *size, const struct placement *placement, int option) \
    X(cuMemAddressReserve, cuMemAddressReserve, 10020, 0, word *address, size_t size, size_t alignment, word wish, word flags) \
    X(cuMemAddressFree, cuMemAddressFree, 10020, 0, word address, size_t size) \
    X(cuMemCreate, cuMemCreate, 10020, 0, word *handle, size_t size, const struct placement *placement, word flags) \
    X(cuMemRelease, cuMemRelease, 10020, 0, word handle) \
    X(cuMemMap, cuMemMap, 10020, 0, word address, size_t size, size_t offset, word handle, word flags) \
    X(cuMemUnmap, cuMemUnmap, 10020, 0, word address, size_t size) \
    X(cuMemSetAccess, cuMemSetAccess, 10020, 0, word address, size_t size, const void *access, size_t count) \
    X(cuMemRetainAllocationHandle, cuMemRetainAllocationHandle, 11000, 0, word *handle, word address) \
    X(cuMemExportToShareableHandle, cuMemExportToShareableHandle, 10020, 0, int *descriptor, word handle, int type, word flags) \
    X(cuMemImportFromShareableHandle, cuMemImportFromShareableHandle, 10020, 0, word *handle, word descriptor, int type) \
    X(cuArrayCreate_v2, cuArrayCreate, 3020, 0, word *array, const struct array_2d *shape) \
    X(cuArray3DCreate_v2, cuArray3DCreate, 3020, 0, word *array, const struct array_3d *shape) \
    X(cuMipmappedArrayCreate, cuMipmappedArrayCreate, 5000, 0, word *array, const struct array_3d *shape, unsigned levels) \
    X(cuArrayDestroy, cuArrayDestroy, 2000, 0, word array) \
    X(cuMipmappedArrayDestroy, cuMipmappedArrayDestroy, 5000, 0, word array) \
    X(cuMemHostAlloc, cuMemHostAlloc, 2020, 0, void **memory, size_t size, unsigned flags) \
    X(cuMemAllocHost_v2, cuMemAllocHost, 3020, 0, void **memory, size_t size) \
    X(cuMemFreeHost, cuMemFreeHost, 2000, 0, void *memory) \
    X(cuMemHostRegister_v2, cuMemHostRegister, 6050, 0, void *memory, size_t size, unsigned flags) \
    X(cuMemHostUnregister, cuMemHostUnregister, 4000, 0, void *memory) \
    X(cuPointerGetAttributes, cuPointerGetAttributes, 7000, 0, unsigned count, const int *attributes, void **answers, word address) \
    X(cuGraphCreate, cuGraphCreate, 10000, 0, word *graph, unsigned flags) \
    X(cuGraphAddMemAllocNode, cuGraphAddMemAllocNode, 11040, 0, word *node, word graph, const word *after, size_t count, struct alloc_node *request) \
    X(cuGraphAddMemFreeNode, cuGraphAddMemFreeNode, 11040, 0, word *node, word graph, const word *after, size_t count, word address) \
    X(cuGraphAddNode, cuGraphAddNode, 12020, 0, word *node, word graph, const word *after, size_t count, struct any_node *request) \
    X(cuGraphAddNode_v2, cuGraphAddNode, 12030, 0, word *node, word graph, const word *after, const void *edges, size_t count, struct any_node *request) \
    X(cuIpcGetMemHandle, cuIpcGetMemHandle, 4010, 0, struct ipc_handle *handle, word address) \
    X(cuIpcOpenMemHandle_v2, cuIpcOpenMemHandle, 11000, 0, word *address, struct ipc_handle handle, unsigned flags) \
    X(cuIpcCloseMemHandle, cuIpcCloseMemHandle, 4010, 0, word address)
// clang-format on

#define DECLARE_DRIVER_FUNCTION(symbol, name, version, flags, ...)                                           \
    __attribute__((visibility("default"))) int symbol(__VA_ARGS__);
DRIVER_API(DECLARE_DRIVER_FUNCTION)

// The same functions, as pointers.
#define DRIVER_POINTER(symbol, ...) __typeof__(symbol) *(symbol);
struct driver {
    DRIVER_API(DRIVER_POINTER)
};
