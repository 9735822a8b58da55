// Compiles only if our declarations agree with NVIDIA's headers. When run, it asks the real libcupti for the
// name of each callback id, which needs no GPU.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <cupti.h>
#include <stdio.h>

#include "preload/cuda/arrays.h"
#include "preload/cuda/functions.h"
#include "preload/cuda/nvidia.h"
#include "tests/cuda/standins/device_properties.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours " is not " #theirs)
#define SIZE_OF(type, field) sizeof(__typeof__(((type *)0)->field))
#define FIELD(ours, our_field, theirs, their_field)                                                          \
    SAME(offsetof(ours, our_field), offsetof(theirs, their_field));                                          \
    SAME(SIZE_OF(ours, our_field), SIZE_OF(theirs, their_field))
#define ARGUMENT(our_field, function, their_field)                                                           \
    FIELD(union driver_arguments, our_field, function##_params, their_field)

SAME(DRIVER_SUCCESS, CUDA_SUCCESS);
SAME(DRIVER_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME(DRIVER_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED);
SAME(LOCATION_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE);
SAME(LOCATION_HOST, CU_MEM_LOCATION_TYPE_HOST);
SAME(LOCATION_HOST_NUMA, CU_MEM_LOCATION_TYPE_HOST_NUMA);
SAME(LOCATION_HOST_NUMA_CURRENT, CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
SAME(POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(POINTER_RANGE_START, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
SAME(POINTER_RANGE_SIZE, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
SAME(MEMORY_TYPE_HOST, CU_MEMORYTYPE_HOST);
SAME(NODE_ALLOC, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
SAME(NODE_FREE, CU_GRAPH_NODE_TYPE_MEM_FREE);
SAME(ARRAY_LAYERED, CUDA_ARRAY3D_LAYERED);
SAME(ARRAY_CUBEMAP, CUDA_ARRAY3D_CUBEMAP);
SAME(ARRAY_SPARSE, CUDA_ARRAY3D_SPARSE);
SAME(ARRAY_DEFERRED_MAPPING, CUDA_ARRAY3D_DEFERRED_MAPPING);

FIELD(struct location, type, CUmemLocation, type);
FIELD(struct location, id, CUmemLocation, id);
FIELD(struct placement, location, CUmemAllocationProp, location);
FIELD(struct placement, location, CUmemPoolProps, location);
FIELD(struct array_2d, width, CUDA_ARRAY_DESCRIPTOR, Width);
FIELD(struct array_2d, height, CUDA_ARRAY_DESCRIPTOR, Height);
FIELD(struct array_2d, format, CUDA_ARRAY_DESCRIPTOR, Format);
FIELD(struct array_2d, channels, CUDA_ARRAY_DESCRIPTOR, NumChannels);
FIELD(struct array_3d, width, CUDA_ARRAY3D_DESCRIPTOR, Width);
FIELD(struct array_3d, height, CUDA_ARRAY3D_DESCRIPTOR, Height);
FIELD(struct array_3d, depth, CUDA_ARRAY3D_DESCRIPTOR, Depth);
FIELD(struct array_3d, format, CUDA_ARRAY3D_DESCRIPTOR, Format);
FIELD(struct array_3d, channels, CUDA_ARRAY3D_DESCRIPTOR, NumChannels);
FIELD(struct array_3d, flags, CUDA_ARRAY3D_DESCRIPTOR, Flags);
FIELD(struct alloc_node, placement.location, CUDA_MEM_ALLOC_NODE_PARAMS, poolProps.location);
FIELD(struct alloc_node, size, CUDA_MEM_ALLOC_NODE_PARAMS, bytesize);
FIELD(struct alloc_node, address, CUDA_MEM_ALLOC_NODE_PARAMS, dptr);
FIELD(struct any_node, type, CUgraphNodeParams, type);
FIELD(struct any_node, alloc.size, CUgraphNodeParams, alloc.bytesize);
FIELD(struct any_node, alloc.address, CUgraphNodeParams, alloc.dptr);
FIELD(struct any_node, freed_address, CUgraphNodeParams, free.dptr);

#define ALLOCATES(function, address)                                                                         \
    ARGUMENT(result, function, address);                                                                     \
    ARGUMENT(alloc.size, function, bytesize)
ALLOCATES(cuMemAlloc_v2, dptr);
ALLOCATES(cuMemAllocManaged, dptr);
ALLOCATES(cuMemHostAlloc, pp);
ALLOCATES(cuMemAllocHost_v2, pp);
ALLOCATES(cuMemAllocAsync, dptr);
ALLOCATES(cuMemAllocAsync_ptsz, dptr);
ALLOCATES(cuMemAllocFromPoolAsync, dptr);
ALLOCATES(cuMemAllocFromPoolAsync_ptsz, dptr);
ARGUMENT(alloc.stream_or_pool, cuMemAllocAsync, hStream);
ARGUMENT(alloc.stream_or_pool, cuMemAllocAsync_ptsz, hStream);
ARGUMENT(alloc.stream_or_pool, cuMemAllocFromPoolAsync, pool);
ARGUMENT(alloc.stream_or_pool, cuMemAllocFromPoolAsync_ptsz, pool);
ARGUMENT(result, cuMemAllocPitch_v2, dptr);
ARGUMENT(pitched.pitch, cuMemAllocPitch_v2, pPitch);
ARGUMENT(pitched.width, cuMemAllocPitch_v2, WidthInBytes);
ARGUMENT(pitched.height, cuMemAllocPitch_v2, Height);
ARGUMENT(subject, cuMemFree_v2, dptr);
ARGUMENT(subject, cuMemFreeHost, p);
ARGUMENT(map.address, cuMemHostRegister_v2, p);
ARGUMENT(map.size, cuMemHostRegister_v2, bytesize);
ARGUMENT(subject, cuMemHostUnregister, p);
ARGUMENT(subject, cuMemFreeAsync, dptr);
ARGUMENT(subject, cuMemFreeAsync_ptsz, dptr);
ARGUMENT(result, cuMemCreate, handle);
ARGUMENT(create.size, cuMemCreate, size);
ARGUMENT(create.placement, cuMemCreate, prop);
ARGUMENT(result, cuMemRetainAllocationHandle, handle);
ARGUMENT(result, cuMemImportFromShareableHandle, handle);
ARGUMENT(subject, cuMemRelease, handle);
ARGUMENT(map.address, cuMemMap, ptr);
ARGUMENT(map.size, cuMemMap, size);
ARGUMENT(map.handle, cuMemMap, handle);
ARGUMENT(map.address, cuMemUnmap, ptr);
ARGUMENT(map.size, cuMemUnmap, size);
ARGUMENT(map.address, cuMemAddressFree, ptr);
ARGUMENT(map.size, cuMemAddressFree, size);
ARGUMENT(array.descriptor, cuArrayCreate_v2, pAllocateArray);
ARGUMENT(array.descriptor, cuArray3DCreate_v2, pAllocateArray);
ARGUMENT(array.descriptor, cuMipmappedArrayCreate, pMipmappedArrayDesc);
ARGUMENT(array.levels, cuMipmappedArrayCreate, numMipmapLevels);
ARGUMENT(subject, cuArrayDestroy, hArray);
ARGUMENT(subject, cuMipmappedArrayDestroy, hMipmappedArray);
ARGUMENT(node.alloc, cuGraphAddMemAllocNode, nodeParams);
ARGUMENT(node.freed_address, cuGraphAddMemFreeNode, dptr);
ARGUMENT(node.any, cuGraphAddNode, nodeParams);
ARGUMENT(node.any_v2, cuGraphAddNode_v2, nodeParams);
ARGUMENT(result, cuStreamCreate, phStream);
ARGUMENT(result, cuStreamCreateWithPriority, phStream);
ARGUMENT(subject, cuStreamDestroy_v2, hStream);
ARGUMENT(placed.placement, cuMemPoolCreate, poolProps);
ARGUMENT(placed.device, cuDeviceGetDefaultMemPool, dev);
ARGUMENT(placed.device, cuDeviceGetMemPool, dev);
ARGUMENT(placed.location, cuMemGetDefaultMemPool, location);
ARGUMENT(placed.location, cuMemGetMemPool, location);
ARGUMENT(subject, cuMemPoolDestroy, pool);
ARGUMENT(subject, cuCtxDestroy_v2, ctx);
ARGUMENT(subject, cuCtxDetach, ctx);
ARGUMENT(placed.device, cuDevicePrimaryCtxRetain, dev);
ARGUMENT(device, cuDevicePrimaryCtxRelease_v2, dev);
ARGUMENT(device, cuDevicePrimaryCtxReset_v2, dev);
ARGUMENT(look_up.name, cuGetProcAddress_v2, symbol);
ARGUMENT(look_up.function, cuGetProcAddress_v2, pfn);
ARGUMENT(look_up.version, cuGetProcAddress_v2, cudaVersion);
ARGUMENT(words[4], cuGetProcAddress_v2, symbolStatus);

SAME(CUPTI_OK, CUPTI_SUCCESS);
SAME(CUPTI_SLOT_TAKEN, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(CUPTI_DRIVER_DOMAIN, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(CUPTI_RESOURCE_DOMAIN, CUPTI_CB_DOMAIN_RESOURCE);
SAME(CUPTI_CONTEXT_ENDING, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
SAME(CUPTI_ENTER, CUPTI_API_ENTER);
SAME(CUPTI_EXIT, CUPTI_API_EXIT);
FIELD(struct cupti_call, site, CUpti_CallbackData, callbackSite);
FIELD(struct cupti_call, arguments, CUpti_CallbackData, functionParams);
FIELD(struct cupti_call, result, CUpti_CallbackData, functionReturnValue);
FIELD(struct cupti_call, context, CUpti_CallbackData, context);
FIELD(struct cupti_resource, context, CUpti_ResourceData, context);

#define TYPED(function, ...) SAME(_Generic(function, __VA_ARGS__ : 1, default : 0), 1)
TYPED((CUpti_CallbackFunc)0, void (*)(void *, CUpti_CallbackDomain, uint32_t, const void *));
TYPED(&cuptiSubscribe, CUptiResult (*)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *));
TYPED(&cuptiUnsubscribe, CUptiResult (*)(CUpti_SubscriberHandle));
TYPED(&cuptiEnableCallback,
      CUptiResult (*)(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain, uint32_t));
TYPED(&cuptiGetDeviceId, CUptiResult (*)(CUcontext, uint32_t *));

#define PROPERTY(ours, theirs) FIELD(struct device_properties, ours, struct cudaDeviceProp, theirs)
SAME(sizeof(struct device_properties), sizeof(struct cudaDeviceProp));
PROPERTY(memory, totalGlobalMem);
PROPERTY(shared_per_block, sharedMemPerBlock);
PROPERTY(warp, warpSize);
PROPERTY(threads_per_block, maxThreadsPerBlock);
PROPERTY(grid_limits, maxGridSize);
PROPERTY(major, major);
PROPERTY(processors, multiProcessorCount);
PROPERTY(threads_per_processor, maxThreadsPerMultiProcessor);

static int wrong_array_sizes(void)
{
    static const struct {
        CUarray_format format;
        unsigned channels;
        uint64_t bytes; // of 8 by 8 texels
    } cases[] = {
        {CU_AD_FORMAT_UNSIGNED_INT8, 1, 64},  {CU_AD_FORMAT_SIGNED_INT16, 2, 256},
        {CU_AD_FORMAT_SIGNED_INT32, 1, 256},  {CU_AD_FORMAT_HALF, 4, 512},
        {CU_AD_FORMAT_FLOAT, 4, 1024},        {CU_AD_FORMAT_UNORM_INT8X4, 4, 256},
        {CU_AD_FORMAT_SNORM_INT16X2, 2, 256}, {CU_AD_FORMAT_BC1_UNORM, 4, 32},
        {CU_AD_FORMAT_BC4_SNORM, 1, 32},      {CU_AD_FORMAT_BC3_UNORM, 4, 64},
        {CU_AD_FORMAT_BC7_UNORM, 4, 64},      {CU_AD_FORMAT_NV12, 3, 96},
        {CU_AD_FORMAT_P016, 3, 192},
    };
    int wrong = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (array_size((struct array_3d){8, 8, 0, cases[i].format, cases[i].channels, 0}, 1) !=
            cases[i].bytes)
            wrong = fprintf(stderr, "wrong size for array format %#x\n", cases[i].format);
    return wrong;
}

// Prints a row for each function: symbol, name, version, our callback id, and, given an argument, CUPTI's
// name for it.
int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        const struct cuda_function *function = &watched_functions[i];
        const char *name = "-";
        if (argc > 1 && function->callback_id)
            cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, function->callback_id, &name);
        printf("%s %s %d %u %s\n", function->symbol, function->name, function->since, function->callback_id,
               name);
    }
    return wrong_array_sizes() != 0;
}
