// Every function of the driver and of CUPTI that we watch, in one table.
//
// Opening another process's memory is absent on purpose, and registering host memory is not counted: they
// create nothing, and the memory is counted where it was allocated.
#pragma once

#include <stdint.h>

enum action {
    ACTION_ALLOC,
    ACTION_ALLOC_PITCHED,
    ACTION_ALLOC_PINNED,
    ACTION_ALLOC_ON_STREAM,
    ACTION_ALLOC_FROM_POOL,
    ACTION_CREATE,
    ACTION_ARRAY_2D,
    ACTION_ARRAY_3D,
    ACTION_ARRAY_MIPMAPPED,
    ACTION_ALLOC_NODE,
    ACTION_ANY_NODE,
    ACTION_ANY_NODE_V2,
    ACTION_LAST_REQUEST = ACTION_ANY_NODE_V2, // those up to here may ask for memory
    ACTION_FREE,
    ACTION_FREE_PINNED,
    ACTION_REGISTER,
    ACTION_UNREGISTER,
    ACTION_FREE_NODE,
    ACTION_RETAIN,
    ACTION_RELEASE,
    ACTION_MAP,
    ACTION_UNMAP,
    ACTION_FREE_RANGE,
    ACTION_NEW_STREAM,
    ACTION_NEW_POOL,
    ACTION_POOL_OF_DEVICE,
    ACTION_POOL_OF_LOCATION,
    ACTION_FORGET_PLACE,
    ACTION_MEMORY_INFO,
    // The rest concern one back end only.
    ACTION_CONTEXT_DESTROY,
    ACTION_PRIMARY_RETAIN,
    ACTION_PRIMARY_RELEASE,
    ACTION_PRIMARY_RESET,
    ACTION_LOOK_UP,
    ACTION_CLAIM_CUPTI,
};

// X(exported symbol, name for cuGetProcAddress, first CUDA version in which that name means this symbol,
//   CUPTI callback id or 0 if we do not ask for it, action). Rows of one name are in order of version.
// None takes more than six arguments, or any but integers and pointers.
// clang-format off
#define WATCHED_FUNCTIONS(X) \
    X(cuMemAlloc_v2,                  cuMemAlloc,                      3020, 243, ALLOC) \
    X(cuMemAllocManaged,              cuMemAllocManaged,               6000, 371, ALLOC) \
    X(cuMemAllocPitch_v2,             cuMemAllocPitch,                 3020, 244, ALLOC_PITCHED) \
    X(cuMemFree_v2,                   cuMemFree,                       3020, 245, FREE) \
    X(cuMemHostAlloc,                 cuMemHostAlloc,                  2020,  39, ALLOC_PINNED) \
    X(cuMemAllocHost_v2,              cuMemAllocHost,                  3020, 294, ALLOC_PINNED) \
    X(cuMemFreeHost,                  cuMemFreeHost,                   2000,  38, FREE_PINNED) \
    X(cuMemHostRegister_v2,           cuMemHostRegister,               6050, 379, REGISTER) \
    X(cuMemHostUnregister,            cuMemHostUnregister,             4000, 302, UNREGISTER) \
    X(cuMemAllocAsync,                cuMemAllocAsync,                11020, 598, ALLOC_ON_STREAM) \
    X(cuMemAllocAsync_ptsz,           cuMemAllocAsync,                11020, 599, ALLOC_ON_STREAM) \
    X(cuMemAllocFromPoolAsync,        cuMemAllocFromPoolAsync,        11020, 611, ALLOC_FROM_POOL) \
    X(cuMemAllocFromPoolAsync_ptsz,   cuMemAllocFromPoolAsync,        11020, 612, ALLOC_FROM_POOL) \
    X(cuMemFreeAsync,                 cuMemFreeAsync,                 11020, 600, FREE) \
    X(cuMemFreeAsync_ptsz,            cuMemFreeAsync,                 11020, 601, FREE) \
    X(cuMemCreate,                    cuMemCreate,                    10020, 549, CREATE) \
    X(cuMemRetainAllocationHandle,    cuMemRetainAllocationHandle,    11000, 565, RETAIN) \
    X(cuMemImportFromShareableHandle, cuMemImportFromShareableHandle, 10020, 555, RETAIN) \
    X(cuMemRelease,                   cuMemRelease,                   10020, 550, RELEASE) \
    X(cuMemMap,                       cuMemMap,                       10020, 551, MAP) \
    X(cuMemUnmap,                     cuMemUnmap,                     10020, 552, UNMAP) \
    X(cuMemAddressFree,               cuMemAddressFree,               10020, 548, FREE_RANGE) \
    X(cuArrayCreate_v2,               cuArrayCreate,                   3020, 272, ARRAY_2D) \
    X(cuArray3DCreate_v2,             cuArray3DCreate,                 3020, 274, ARRAY_3D) \
    X(cuMipmappedArrayCreate,         cuMipmappedArrayCreate,          5000, 347, ARRAY_MIPMAPPED) \
    X(cuArrayDestroy,                 cuArrayDestroy,                  2000,  89, RELEASE) \
    X(cuMipmappedArrayDestroy,        cuMipmappedArrayDestroy,         5000, 349, RELEASE) \
    X(cuGraphAddMemAllocNode,         cuGraphAddMemAllocNode,         11040, 638, ALLOC_NODE) \
    X(cuGraphAddMemFreeNode,          cuGraphAddMemFreeNode,          11040, 639, FREE_NODE) \
    X(cuGraphAddNode,                 cuGraphAddNode,                 12020, 712, ANY_NODE) \
    X(cuGraphAddNode_v2,              cuGraphAddNode,                 12030, 723, ANY_NODE_V2) \
    X(cuStreamCreate,                 cuStreamCreate,                  2000, 124, NEW_STREAM) \
    X(cuStreamCreateWithPriority,     cuStreamCreateWithPriority,      5050, 367, NEW_STREAM) \
    X(cuStreamDestroy_v2,             cuStreamDestroy,                 4000, 326, FORGET_PLACE) \
    X(cuMemPoolCreate,                cuMemPoolCreate,                11020, 607, NEW_POOL) \
    X(cuDeviceGetDefaultMemPool,      cuDeviceGetDefaultMemPool,      11020, 606, POOL_OF_DEVICE) \
    X(cuDeviceGetMemPool,             cuDeviceGetMemPool,             11020, 610, POOL_OF_DEVICE) \
    X(cuMemGetDefaultMemPool,         cuMemGetDefaultMemPool,         13000, 801, POOL_OF_LOCATION) \
    X(cuMemGetMemPool,                cuMemGetMemPool,                13000, 802, POOL_OF_LOCATION) \
    X(cuMemPoolDestroy,               cuMemPoolDestroy,               11020, 608, FORGET_PLACE) \
    X(cuMemGetInfo_v2,                cuMemGetInfo,                    3020, 242, MEMORY_INFO) \
    X(cuCtxDestroy_v2,                cuCtxDestroy,                    4000,   0, CONTEXT_DESTROY) \
    X(cuCtxDetach,                    cuCtxDetach,                     2000,   0, CONTEXT_DESTROY) \
    X(cuDevicePrimaryCtxRetain,       cuDevicePrimaryCtxRetain,        7000,   0, PRIMARY_RETAIN) \
    X(cuDevicePrimaryCtxRelease,      cuDevicePrimaryCtxRelease,       7000,   0, PRIMARY_RELEASE) \
    X(cuDevicePrimaryCtxRelease_v2,   cuDevicePrimaryCtxRelease,      11000,   0, PRIMARY_RELEASE) \
    X(cuDevicePrimaryCtxReset,        cuDevicePrimaryCtxReset,         7000,   0, PRIMARY_RESET) \
    X(cuDevicePrimaryCtxReset_v2,     cuDevicePrimaryCtxReset,        11000,   0, PRIMARY_RESET) \
    X(cuGetProcAddress,               cuGetProcAddress,               11030,   0, LOOK_UP) \
    X(cuGetProcAddress_v2,            cuGetProcAddress,               12000,   0, LOOK_UP) \
    X(cuptiSubscribe,                 cuptiSubscribe,                     0,   0, CLAIM_CUPTI) \
    X(cuptiSubscribe_v2,              cuptiSubscribe,                     0,   0, CLAIM_CUPTI) \
    X(cuptiFinalize,                  cuptiFinalize,                      0,   0, CLAIM_CUPTI)
// clang-format on

#define FUNCTION_INDEX(symbol, ...) FUNCTION_##symbol,
enum { WATCHED_FUNCTIONS(FUNCTION_INDEX) FUNCTION_COUNT };
#undef FUNCTION_INDEX

// Names are arrays, not pointers, so that the table needs no relocation when a process starts.
struct cuda_function {
    char symbol[32], name[32];
    int since;
    uint32_t callback_id;
    enum action action;
};

extern const struct cuda_function watched_functions[FUNCTION_COUNT];

// Each returns null for a function that we do not watch.
const struct cuda_function *function_by_symbol(const char *symbol);
const struct cuda_function *function_by_name(const char *name, int cuda_version);
const struct cuda_function *function_by_callback(uint32_t id);
