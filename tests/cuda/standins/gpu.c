#include "tests/cuda/standins/gpu.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { OBJECT_LIMIT = 4096 };
static const word FIRST_ID = 0x200000000000, ID_SPACING = 1ULL << 33;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct object objects[OBJECT_LIMIT];
static size_t used[DEVICE_COUNT];
static gpu_listener *_Atomic listening;
_Thread_local word current_context;

size_t device_capacity(void)
{
    const char *mebibytes = getenv("STANDIN_GPU_MIB");
    return (mebibytes ? strtoull(mebibytes, NULL, 10) : 2048) << 20;
}

size_t device_used(int device)
{
    return used[device];
}

static bool takes_memory(const struct object *object)
{
    return object->device != ON_HOST && object->kind != RANGE && object->kind != MAPPING;
}

int object_create(word *id, struct object object)
{
    if (object.device < ON_HOST || object.device >= DEVICE_COUNT)
        return DRIVER_INVALID_VALUE;
    size_t index = 0;
    while (index < OBJECT_LIMIT && objects[index].kind != UNUSED)
        index++;
    if (index == OBJECT_LIMIT ||
        (takes_memory(&object) && object.size > device_capacity() - used[object.device]))
        return DRIVER_OUT_OF_MEMORY;
    if (object.kind == PINNED) {
        void *memory = mmap(NULL, object.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            return DRIVER_OUT_OF_MEMORY;
        object.id = (word)memory;
    } else if (!object.id) {
        object.id = FIRST_ID + index * ID_SPACING;
    }
    if (takes_memory(&object))
        used[object.device] += object.size;
    object.references = 1;
    objects[index] = object;
    *id = object.id;
    return DRIVER_SUCCESS;
}

struct object *object_find(word id, enum kind kind)
{
    for (size_t i = 0; id && i < OBJECT_LIMIT; i++)
        if (objects[i].kind == kind && objects[i].id == id)
            return &objects[i];
    return NULL;
}

struct object *object_around(word address, enum kind kind)
{
    for (size_t i = 0; i < OBJECT_LIMIT; i++)
        if (objects[i].kind == kind && address - objects[i].id < objects[i].size)
            return &objects[i];
    return NULL;
}

static void destroy(struct object *object)
{
    if (object->kind == PINNED)
        munmap((void *)object->id, object->size);
    if (takes_memory(object))
        used[object->device] -= object->size;
    object->kind = UNUSED;
}

int object_release(word id, enum kind kind)
{
    struct object *object = object_find(id, kind);
    if (!object)
        return DRIVER_INVALID_VALUE;
    if (--object->references == 0)
        destroy(object);
    return DRIVER_SUCCESS;
}

void objects_end_with(word context)
{
    for (size_t i = 0; i < OBJECT_LIMIT; i++)
        if (objects[i].kind != UNUSED && objects[i].kind != MAPPING && objects[i].owner == context)
            destroy(&objects[i]);
}

int standin_device_of(word context)
{
    pthread_mutex_lock(&lock);
    const struct object *object = object_find(context, CONTEXT);
    int device = object ? object->device : ON_HOST;
    pthread_mutex_unlock(&lock);
    return device;
}

int current_device(void)
{
    return standin_device_of(current_context);
}

void standin_listen(gpu_listener *listener)
{
    listening = listener;
}

static void announce(int domain, uint32_t id, const void *data)
{
    gpu_listener *listener = listening;
    if (listener)
        listener(domain, id, data);
}

void announce_context_end(word context)
{
    announce(CUPTI_RESOURCE_DOMAIN, CUPTI_CONTEXT_ENDING, &(struct cupti_resource){context});
}

static void announce_call(int site, uint32_t id, const word *arguments, const int *result)
{
    struct cupti_call call = {
        .site = site, .arguments = (const void *)arguments, .result = result, .context = current_context};
    announce(CUPTI_DRIVER_DOMAIN, id, &call);
}

void call_begin(uint32_t id, const word *arguments)
{
    announce_call(CUPTI_ENTER, id, arguments, NULL);
    pthread_mutex_lock(&lock);
}

int call_end(uint32_t id, const word *arguments, int result)
{
    pthread_mutex_unlock(&lock);
    // Lets another thread be given what this call freed before the call returns.
    if (getenv("STANDIN_GPU_YIELDS"))
        sched_yield();
    announce_call(CUPTI_EXIT, id, arguments, &result);
    return result;
}
