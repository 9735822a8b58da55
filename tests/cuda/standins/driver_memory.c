// The stand-in driver's plain, stream-ordered, array, pinned and graph memory.
#include "tests/cuda/standins/gpu.h"

enum { PITCH_ALIGNMENT = 512 };

static int memory_info(size_t *available, size_t *total)
{
    if (current_device() == ON_HOST)
        return DRIVER_INVALID_CONTEXT;
    *total = device_capacity();
    *available = *total - device_used(current_device());
    return DRIVER_SUCCESS;
}

int cuMemGetInfo_v2(size_t *available, size_t *total)
{
    DRIVER_CALL(242, memory_info(available, total), (word)available, (word)total);
}

static int in_context(word *id, enum kind kind, size_t size)
{
    if (!id)
        return DRIVER_INVALID_VALUE;
    if (current_device() == ON_HOST)
        return DRIVER_INVALID_CONTEXT;
    int device = kind == PINNED ? ON_HOST : current_device();
    return object_create(
        id, (struct object){.kind = kind, .device = device, .size = size, .owner = current_context});
}

int cuMemAlloc_v2(word *address, size_t size)
{
    DRIVER_CALL(243, in_context(address, MEMORY, size), (word)address, size);
}

static int pitched(word *address, size_t *pitch, size_t width, size_t height)
{
    *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    return in_context(address, MEMORY, *pitch * height);
}

int cuMemAllocPitch_v2(word *address, size_t *pitch, size_t width, size_t height, unsigned element)
{
    DRIVER_CALL(244, pitched(address, pitch, width, height), (word)address, (word)pitch, width, height,
                element);
}

int cuMemAllocManaged(word *address, size_t size, unsigned flags)
{
    DRIVER_CALL(371, in_context(address, MEMORY, size), (word)address, size, flags);
}

int cuMemFree_v2(word address)
{
    DRIVER_CALL(245, object_release(address, MEMORY), address);
}

static int create_pool(word *pool, int device)
{
    return object_create(pool, (struct object){.kind = POOL, .device = device});
}

static int default_pool(word *pool, int device)
{
    static word pools[DEVICE_COUNT];
    int result = pools[device] ? DRIVER_SUCCESS : create_pool(&pools[device], device);
    *pool = pools[device];
    return result;
}

int cuDeviceGetDefaultMemPool(word *pool, int device)
{
    DRIVER_CALL(606, default_pool(pool, device), (word)pool, device);
}

int cuMemPoolCreate(word *pool, const struct placement *placement)
{
    DRIVER_CALL(607, create_pool(pool, placement->location.id), (word)pool, (word)placement);
}

int cuMemPoolDestroy(word pool)
{
    DRIVER_CALL(608, object_release(pool, POOL), pool);
}

static int stream_ordered(word *address, size_t size, word source, enum kind kind)
{
    const struct object *place = object_find(source, kind);
    int device = place ? place->device : current_device();
    return object_create(address, (struct object){.kind = MEMORY, .device = device, .size = size});
}

int cuMemAllocAsync(word *address, size_t size, word stream)
{
    DRIVER_CALL(598, stream_ordered(address, size, stream, STREAM), (word)address, size, stream);
}

int cuMemAllocAsync_ptsz(word *address, size_t size, word stream)
{
    DRIVER_CALL(599, stream_ordered(address, size, stream, STREAM), (word)address, size, stream);
}

int cuMemAllocFromPoolAsync(word *address, size_t size, word pool, word stream)
{
    DRIVER_CALL(611, stream_ordered(address, size, pool, POOL), (word)address, size, pool, stream);
}

int cuMemAllocFromPoolAsync_ptsz(word *address, size_t size, word pool, word stream)
{
    DRIVER_CALL(612, stream_ordered(address, size, pool, POOL), (word)address, size, pool, stream);
}

int cuMemFreeAsync(word address, word stream)
{
    DRIVER_CALL(600, object_release(address, MEMORY), address, stream);
}

int cuMemFreeAsync_ptsz(word address, word stream)
{
    DRIVER_CALL(601, object_release(address, MEMORY), address, stream);
}

// Arrays take none of the stand-in's capacity.
int cuArrayCreate_v2(word *array, const struct array_2d *shape)
{
    DRIVER_CALL(272, in_context(array, ARRAY, 0), (word)array, (word)shape);
}

int cuArray3DCreate_v2(word *array, const struct array_3d *shape)
{
    DRIVER_CALL(274, in_context(array, ARRAY, 0), (word)array, (word)shape);
}

int cuMipmappedArrayCreate(word *array, const struct array_3d *shape, unsigned levels)
{
    DRIVER_CALL(347, in_context(array, ARRAY, 0), (word)array, (word)shape, levels);
}

int cuArrayDestroy(word array)
{
    DRIVER_CALL(89, object_release(array, ARRAY), array);
}

int cuMipmappedArrayDestroy(word array)
{
    DRIVER_CALL(349, object_release(array, ARRAY), array);
}

int cuMemHostAlloc(void **memory, size_t size, unsigned flags)
{
    DRIVER_CALL(39, in_context((word *)memory, PINNED, size), (word)memory, size, flags);
}

int cuMemAllocHost_v2(void **memory, size_t size)
{
    DRIVER_CALL(294, in_context((word *)memory, PINNED, size), (word)memory, size);
}

int cuMemFreeHost(void *memory)
{
    DRIVER_CALL(38, object_release((word)memory, PINNED), (word)memory);
}

int cuMemHostRegister_v2(void *memory, size_t size, unsigned flags)
{
    struct object object = {.kind = REGISTERED, .id = (word)memory, .device = ON_HOST, .size = size};
    DRIVER_CALL(379, object_create(&(word){0}, object), (word)memory, size, flags);
}

int cuMemHostUnregister(void *memory)
{
    DRIVER_CALL(302, object_release((word)memory, REGISTERED), (word)memory);
}

static int describe_pointer(unsigned count, const int *attributes, void **answers, word address)
{
    const struct object *object = object_around(address, REGISTERED);
    for (unsigned i = 0; i < count; i++)
        if (attributes[i] == POINTER_MEMORY_TYPE)
            *(unsigned *)answers[i] = object ? MEMORY_TYPE_HOST : 0;
        else if (attributes[i] == POINTER_RANGE_START || attributes[i] == POINTER_RANGE_SIZE)
            *(word *)answers[i] = !object                                ? 0
                                  : attributes[i] == POINTER_RANGE_START ? object->id
                                                                         : object->size;
        else
            return DRIVER_NOT_SUPPORTED;
    return DRIVER_SUCCESS;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **answers, word address)
{
    DRIVER_CALL(450, describe_pointer(count, attributes, answers, address), count, (word)attributes,
                (word)answers, address);
}

// Graphs are never launched, so a node takes effect at once.
int cuGraphCreate(word *graph, unsigned flags)
{
    DRIVER_CALL(501, in_context(graph, OTHER, 0), (word)graph, flags);
}

static int add_alloc_node(word *node, struct alloc_node *request)
{
    in_context(node, OTHER, 0);
    struct object memory = {.kind = MEMORY, .device = request->placement.location.id, .size = request->size};
    return object_create(&request->address, memory);
}

static int add_free_node(word *node, word address)
{
    in_context(node, OTHER, 0);
    return object_release(address, MEMORY);
}

static int add_node(word *node, struct any_node *request)
{
    if (request->type == NODE_ALLOC)
        return add_alloc_node(node, &request->alloc);
    return request->type == NODE_FREE ? add_free_node(node, request->freed_address)
                                      : in_context(node, OTHER, 0);
}

int cuGraphAddMemAllocNode(word *node, word graph, const word *after, size_t count,
                           struct alloc_node *request)
{
    DRIVER_CALL(638, add_alloc_node(node, request), (word)node, graph, (word)after, count, (word)request);
}

int cuGraphAddMemFreeNode(word *node, word graph, const word *after, size_t count, word address)
{
    DRIVER_CALL(639, add_free_node(node, address), (word)node, graph, (word)after, count, address);
}

int cuGraphAddNode(word *node, word graph, const word *after, size_t count, struct any_node *request)
{
    DRIVER_CALL(712, add_node(node, request), (word)node, graph, (word)after, count, (word)request);
}

int cuGraphAddNode_v2(word *node, word graph, const word *after, const void *edges, size_t count,
                      struct any_node *request)
{
    DRIVER_CALL(723, add_node(node, request), (word)node, graph, (word)after, (word)edges, count,
                (word)request);
}
