// The parts of NVIDIA's public interfaces that we read, declared here so that the library builds without the
// toolkit. Structs stop at the last field we use. tests/cuda/declarations.c checks all of it against the
// headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The newest CUDA whose headers the declarations have been checked against.
enum { NEWEST_CHECKED_CUDA = 13020 };

enum { DRIVER_SUCCESS = 0, DRIVER_OUT_OF_MEMORY = 2, DRIVER_NOT_INITIALIZED = 3 };
enum { LOCATION_DEVICE = 1, LOCATION_HOST = 2, LOCATION_HOST_NUMA = 3, LOCATION_HOST_NUMA_CURRENT = 4 };
enum { POINTER_MEMORY_TYPE = 2, POINTER_RANGE_START = 11, POINTER_RANGE_SIZE = 12, MEMORY_TYPE_HOST = 1 };
enum { NODE_ALLOC = 10, NODE_FREE = 11 };
enum { ARRAY_LAYERED = 0x01, ARRAY_CUBEMAP = 0x04, ARRAY_SPARSE = 0x40, ARRAY_DEFERRED_MAPPING = 0x80 };

struct location {
    int type, id;
};

// How both CUmemAllocationProp and CUmemPoolProps begin.
struct placement {
    int type, handle_types;
    struct location location;
};

struct array_2d {
    size_t width, height;
    unsigned format, channels;
};

struct array_3d {
    size_t width, height, depth;
    unsigned format, channels, flags;
};

struct alloc_node {
    struct placement placement;
    uint64_t unused[11];
    size_t size;
    uint64_t address;
};

struct any_node {
    int type, unused[3];
    union {
        struct alloc_node alloc;
        uint64_t freed_address;
    };
};

// The arguments of a call, one word each. That is both how CUPTI presents them and how the six argument
// registers look when stored in order, so one decoder serves both back ends.
union driver_arguments {
    uint64_t words[6];
    uint64_t subject; // what is freed, released or destroyed
    uint64_t *result; // where a new address or handle is returned
    int device;
    struct {
        uint64_t *address;
        size_t size;
        uint64_t stream_or_pool; // stream-ordered allocations only
    } alloc;
    struct {
        uint64_t *address;
        size_t *pitch, width, height;
    } pitched;
    struct {
        uint64_t *handle;
        size_t size;
        const struct placement *placement;
    } create;
    struct {
        uint64_t address;
        size_t size, offset;
        uint64_t handle;
    } map;
    struct {
        uint64_t *handle;
        const void *descriptor;
        unsigned levels; // mipmapped arrays only
    } array;
    struct {
        uint64_t unused[4];
        union {
            const struct alloc_node *alloc;
            const struct any_node *any;
            uint64_t freed_address;
        };
        const struct any_node *any_v2;
    } node;
    struct {
        uint64_t *handle;
        union {
            int device;
            const struct placement *placement;
            const struct location *location;
        };
    } placed;
    struct {
        const char *name;
        void **function;
        int version;
    } look_up;
};

enum { CUPTI_OK = 0, CUPTI_SLOT_TAKEN = 39 };
enum { CUPTI_DRIVER_DOMAIN = 1, CUPTI_RESOURCE_DOMAIN = 3 };
enum { CUPTI_CONTEXT_ENDING = 2 };
enum { CUPTI_ENTER = 0, CUPTI_EXIT = 1 };

struct cupti_call {
    int site;
    const char *name;
    const union driver_arguments *arguments;
    const int *result;
    const char *kernel;
    uint64_t context;
};

struct cupti_resource {
    uint64_t context;
};

typedef void cupti_callback(void *user_data, int domain, uint32_t id, const void *data);
typedef int cupti_subscribe(void **subscriber, cupti_callback *callback, void *user_data);
typedef int cupti_unsubscribe(void *subscriber);
typedef int cupti_enable_callback(uint32_t enable, void *subscriber, int domain, uint32_t id);
typedef int cupti_get_device_id(uint64_t context, uint32_t *device);
