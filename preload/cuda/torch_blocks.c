// PyTorch's caching allocator reports each block to the profiler, whether or not one is running. It does so
// under its lock and mostly without the GIL.
#include <stdatomic.h>

#include "preload/core/symbols.h"
#include "preload/cuda/accounting.h"
#include "preload/cuda/backend.h"
#include "preload/cuda/pools.h"
#include "preload/heap/device.h"
#include "preload/torch/names.h"

#define REPORT_OUT_OF_MEMORY "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

// `size` is negative when the block is freed.
typedef void usage_function(void *block, int64_t size, size_t allocated, size_t reserved,
                            struct c10_device device);
typedef void out_of_memory_function(int64_t size, size_t allocated, size_t reserved,
                                    struct c10_device device);

EXPORT usage_function report_usage __asm__(REPORT_USAGE);
EXPORT out_of_memory_function report_out_of_memory __asm__(REPORT_OUT_OF_MEMORY);

static usage_function *_Atomic real_report_usage;

static void note_block(uint64_t address, int64_t size, int device, const void *caller)
{
    if (size < 0) {
        device_note_free(DEVICE_BLOCK, address);
        pools_note_block(address, size);
        return;
    }
    const struct backend *backend = backend_chosen();
    if (backend->device_in_use)
        backend->device_in_use();
    accounting_cached_block(address);
    pools_note_block(address, size);
    device_note_alloc(DEVICE_BLOCK, device, address, (uint64_t)size, caller);
}

void report_usage(void *block, int64_t size, size_t allocated, size_t reserved, struct c10_device device)
{
    usage_function *real = atomic_load_explicit(&real_report_usage, memory_order_relaxed);
    if (__builtin_expect(!real, 0)) {
        real = symbol_next(REPORT_USAGE);
        atomic_store_explicit(&real_report_usage, real, memory_order_relaxed);
    }
    if (c10_is_gpu(device) && size)
        note_block((uintptr_t)block, size, device.index, __builtin_return_address(0));
    if (real)
        real(block, size, allocated, reserved, device);
}

// Called once for a request, after the allocator's retries and before its exception.
void report_out_of_memory(int64_t size, size_t allocated, size_t reserved, struct c10_device device)
{
    if (c10_is_gpu(device))
        device_note_out_of_memory(device.index, (uint64_t)size, __builtin_return_address(0));
    out_of_memory_function *real = symbol_next(REPORT_OUT_OF_MEMORY);
    if (real)
        real(size, allocated, reserved, device);
}
