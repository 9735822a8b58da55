// The stand-in driver's virtual memory, and memory that is shared between processes.
#include <string.h>

#include "tests/cuda/standins/gpu.h"

enum { GRANULARITY = 2 << 20 };

int cuMemGetAllocationGranularity(size_t *size, const struct placement *placement, int option)
{
    *size = GRANULARITY;
    return DRIVER_SUCCESS;
}

int cuMemAddressReserve(word *address, size_t size, size_t alignment, word wish, word flags)
{
    DRIVER_CALL(547, object_create(address, (struct object){.kind = RANGE, .size = size}), (word)address,
                size, alignment, wish, flags);
}

int cuMemAddressFree(word address, size_t size)
{
    DRIVER_CALL(548, object_release(address, RANGE), address, size);
}

static int create(word *handle, size_t size, const struct location *location)
{
    int device = location->type == LOCATION_DEVICE ? location->id : ON_HOST;
    return object_create(handle, (struct object){.kind = PHYSICAL, .device = device, .size = size});
}

int cuMemCreate(word *handle, size_t size, const struct placement *placement, word flags)
{
    DRIVER_CALL(549, create(handle, size, &placement->location), (word)handle, size, (word)placement, flags);
}

int cuMemRelease(word handle)
{
    DRIVER_CALL(550, object_release(handle, PHYSICAL), handle);
}

static int map(word address, size_t size, word handle)
{
    struct object *physical = object_find(handle, PHYSICAL);
    if (!physical || object_around(address, MAPPING))
        return DRIVER_INVALID_VALUE;
    physical->references++;
    return object_create(&address,
                         (struct object){.kind = MAPPING, .id = address, .size = size, .owner = handle});
}

int cuMemMap(word address, size_t size, size_t offset, word handle, word flags)
{
    DRIVER_CALL(551, map(address, size, handle), address, size, offset, handle, flags);
}

static int unmap(word address, size_t size)
{
    for (word at = address; at < address + size;) {
        const struct object *mapping = object_find(at, MAPPING);
        if (!mapping)
            return DRIVER_INVALID_VALUE;
        at += mapping->size;
        object_release(mapping->owner, PHYSICAL);
        object_release(mapping->id, MAPPING);
    }
    return DRIVER_SUCCESS;
}

int cuMemUnmap(word address, size_t size)
{
    DRIVER_CALL(552, unmap(address, size), address, size);
}

int cuMemSetAccess(word address, size_t size, const void *access, size_t count)
{
    return DRIVER_SUCCESS;
}

static int retain(word *handle, word address)
{
    const struct object *mapping = object_around(address, MAPPING);
    if (!mapping)
        return DRIVER_INVALID_VALUE;
    object_find(mapping->owner, PHYSICAL)->references++;
    *handle = mapping->owner;
    return DRIVER_SUCCESS;
}

int cuMemRetainAllocationHandle(word *handle, word address)
{
    DRIVER_CALL(565, retain(handle, address), (word)handle, address);
}

// What is shared is never used, so an import is an empty object and the exported handle says nothing.
int cuMemExportToShareableHandle(int *descriptor, word handle, int type, word flags)
{
    *descriptor = -1;
    return DRIVER_SUCCESS;
}

int cuMemImportFromShareableHandle(word *handle, word descriptor, int type)
{
    DRIVER_CALL(555, object_create(handle, (struct object){.kind = PHYSICAL}), (word)handle, descriptor,
                type);
}

int cuIpcGetMemHandle(struct ipc_handle *handle, word address)
{
    memset(handle, 0, sizeof *handle);
    return DRIVER_SUCCESS;
}

int cuIpcOpenMemHandle_v2(word *address, struct ipc_handle handle, unsigned flags)
{
    DRIVER_CALL(567, object_create(address, (struct object){.kind = OTHER}), (word)address, 0, 0, 0, 0, 0, 0,
                0, 0, flags);
}

int cuIpcCloseMemHandle(word address)
{
    DRIVER_CALL(330, object_release(address, OTHER), address);
}
