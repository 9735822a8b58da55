#include "preload/cuda/torch_pinned.h"

#include "preload/core/lock.h"
#include "preload/core/patch.h"
#include "preload/core/symbols.h"
#include "preload/cuda/entries.h"
#include "preload/heap/device.h"
#include "preload/torch/names.h"

#define SET_HOST_ALLOCATOR "_ZN2at16setHostAllocatorEN3c1010DeviceTypeEPNS_13HostAllocatorEh"

enum { ALLOCATE_SLOT = 2 }; // c10::Allocator's first function, after its two destructors

// A c10::DataPtr is returned in memory, as a C structure of this size is.
struct allocated {
    struct data_pointer pointer;
    struct c10_device device;
};
static struct allocated (*real_allocate)(void *allocator, size_t size);
static void (*real_deleter)(void *context);

static struct live {
    struct lock lock;
    struct entry_table by_context;
} live;

static _Thread_local bool is_asking; // after an exception, until the thread's next pinned tensor

bool pinned_allocator_is_asking(void)
{
    return is_asking;
}

static void delete_block(void *context)
{
    lock_take(&live.lock);
    struct entry *entry = entry_find(&live.by_context, (uintptr_t)context);
    uint64_t address = entry ? entry->known_as : 0;
    if (entry)
        entry_remove(&live.by_context, entry);
    lock_drop(&live.lock);
    if (address)
        device_note_free(DEVICE_PINNED, address);
    real_deleter(context);
}

// The allocator has one deleter, in its own library. Anything else means that the layout is not as assumed.
static bool is_its_deleter(void (*deleter)(void *))
{
    struct object_extent own;
    if (!LOAD(real_deleter) && object_at(real_allocate, &own) && (uintptr_t)deleter >= own.start &&
        (uintptr_t)deleter < own.end)
        STORE(real_deleter, deleter);
    return deleter == LOAD(real_deleter);
}

static struct allocated allocate(void *allocator, size_t size)
{
    is_asking = true;
    struct allocated allocated = real_allocate(allocator, size);
    struct data_pointer *result = &allocated.pointer;
    is_asking = false;
    if (!result->data || !result->context || !is_its_deleter(result->deleter))
        return allocated;
    struct entry entry = {.key = (uintptr_t)result->context, .known_as = (uintptr_t)result->data};
    lock_take(&live.lock);
    bool is_entered = !entry_find(&live.by_context, entry.key) && entry_add(&live.by_context, entry);
    lock_drop(&live.lock);
    if (is_entered) {
        result->deleter = delete_block;
        device_note_alloc(DEVICE_PINNED, DEVICE_HOST, entry.known_as, size, __builtin_return_address(0));
    }
    return allocated;
}

// Called as libtorch_cuda is loaded, since PyTorch 2.8.
EXPORT void set_host_allocator(int8_t device_type, void ***allocator,
                               uint8_t priority) __asm__(SET_HOST_ALLOCATOR);

void set_host_allocator(int8_t device_type, void ***allocator, uint8_t priority)
{
    if (device_type == C10_CUDA && allocator && !real_allocate && !loaded_late()) {
        real_allocate = (*allocator)[ALLOCATE_SLOT];
        patch_pointer(*allocator + ALLOCATE_SLOT, real_allocate, allocate);
    }
    __typeof__(set_host_allocator) *real = symbol_next(SET_HOST_ALLOCATOR);
    real(device_type, allocator, priority);
}

void pinned_allocator_after_fork(void)
{
    live = (struct live){0};
}
