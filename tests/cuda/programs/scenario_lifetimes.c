// Scenarios about how memory ends, or fails to.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cuda/programs/scenario.h"

enum { ATTACH_GLOBAL = 1, FORMAT_UINT8 = 0x01 };

// Allocates one of everything. A context takes this much with it, and leaves that much.
#define BOUND (1 * MIB + 2 * MIB + 4096 * 16 + 64 * 64)
#define UNBOUND (4 * MIB + 8 * MIB)
static void one_of_each(void)
{
    word ignored;
    size_t pitch;
    void *pinned;
    union padded_placement here = on_device(0);
    CHECK(cu.cuMemAlloc_v2(&ignored, 1 * MIB));
    CHECK(cu.cuMemAllocManaged(&ignored, 2 * MIB, ATTACH_GLOBAL));
    CHECK(cu.cuMemAllocPitch_v2(&ignored, &pitch, 4096, 16, 4));
    CHECK(cu.cuArrayCreate_v2(&ignored, &(struct array_2d){64, 64, FORMAT_UINT8, 1}));
    CHECK(cu.cuMemHostAlloc(&pinned, 64 * MIB, 0));
    CHECK(cu.cuMemAllocAsync(&ignored, 4 * MIB, 0));
    CHECK(cu.cuMemCreate(&ignored, 8 * MIB, &here.placement, 0));
}

void scenario_context_end(void)
{
    word kept, context;
    use_device(0);
    CHECK(cu.cuMemAlloc_v2(&kept, 1000));
    expect(1000, 0, 0);
    int (*ends[])(word) = {cu.cuCtxDestroy_v2, cu.cuCtxDetach};
    for (size_t i = 0; i < 2; i++) {
        CHECK(cu.cuCtxCreate_v2(&context, 0, 0));
        one_of_each();
        expect(1000 + BOUND + (i + 1) * UNBOUND, 0, 64 * MIB);
        CHECK(ends[i](context));
        expect(1000 + (i + 1) * UNBOUND, 0, 0);
    }
}

void scenario_primary_end(void)
{
    use_device(0);
    expect(0, 0, 0);
    CHECK(cu.cuDevicePrimaryCtxRelease(0));
    int (*releases[])(int) = {cu.cuDevicePrimaryCtxRelease, cu.cuDevicePrimaryCtxRelease_v2};
    int (*resets[])(int) = {cu.cuDevicePrimaryCtxReset, cu.cuDevicePrimaryCtxReset_v2};
    size_t left = 0;
    for (size_t i = 0; i < 2; i++) {
        use_device(0);
        use_device(0);
        one_of_each();
        left += UNBOUND;
        CHECK(releases[i](0));
        expect(left + BOUND, 0, 64 * MIB);
        CHECK(releases[i](0));
        expect(left, 0, 0);
    }
    for (size_t i = 0; i < 2; i++) {
        use_device(0);
        one_of_each();
        left += UNBOUND;
        expect(left + BOUND, 0, 64 * MIB);
        CHECK(resets[i](0));
        expect(left, 0, 0);
    }
}

void scenario_errors(void)
{
    word address, other;
    word context = use_device(0);
    CHECK(cu.cuMemAlloc_v2(&address, MIB));
    CHECK_FAILS(cu.cuMemAlloc_v2(NULL, MIB), DRIVER_INVALID_VALUE);
    CHECK_FAILS(cu.cuMemFreeHost((void *)address), DRIVER_INVALID_VALUE);
    CHECK(cu.cuCtxSetCurrent(0));
    CHECK_FAILS(cu.cuMemAlloc_v2(&other, MIB), DRIVER_INVALID_CONTEXT);
    expect(MIB, 0, 0);
    CHECK(cu.cuCtxSetCurrent(context));
    CHECK(cu.cuMemFree_v2(address));
    expect(0, 0, 0);
}

enum { THREADS = 4, ROUNDS = 500, KEPT_EACH = 100 };

// The driver gives one thread the address that another has only just freed.
static void *churn(void *context)
{
    CHECK(cu.cuCtxSetCurrent((word)context));
    for (int round = 0; round < ROUNDS; round++) {
        word address;
        CHECK(cu.cuMemAlloc_v2(&address, 4096));
        if (round % (ROUNDS / KEPT_EACH))
            CHECK(cu.cuMemFree_v2(address));
    }
    return NULL;
}

void scenario_threads(void)
{
    pthread_t threads[THREADS];
    word context = use_device(0);
    expect(0, 0, 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, churn, (void *)context));
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL));
    expect(THREADS * KEPT_EACH * 4096, 0, 0);
    CHECK(cu.cuDevicePrimaryCtxReset_v2(0));
    expect(0, 0, 0);
}

void scenario_fork(void)
{
    word address;
    int status;
    use_device(0);
    CHECK(cu.cuMemAlloc_v2(&address, MIB));
    expect(MIB, 0, 0);
    pid_t child = fork();
    if (!child)
        _exit(0);
    CHECK(waitpid(child, &status, 0) != child || status);
    expect(MIB, 0, 0);
    CHECK(cu.cuMemFree_v2(address));
    expect(0, 0, 0);
}

enum { STEPS = 40 };
static word *buffers;

__attribute__((noinline)) static void launch_with_scratch(size_t size)
{
    word scratch;
    CHECK(cu.cuMemAlloc_v2(&scratch, size)); // leaks
}

void scenario_leak(void)
{
    use_device(0);
    for (int step = 0; step < STEPS; step++) {
        word batch;
        CHECK(cu.cuMemAlloc_v2(&batch, 8 * MIB));
        launch_with_scratch(MIB);
        CHECK(cu.cuMemFree_v2(batch));
    }
}

// Only the addresses are kept, and not the handles.
void scenario_mapped_leak(void)
{
    use_device(0);
    union padded_placement here = on_device(0);
    buffers = calloc(STEPS, sizeof *buffers);
    for (int step = 0; step < STEPS; step++) {
        word handle;
        CHECK(cu.cuMemAddressReserve(&buffers[step], 2 * MIB, 0, 0, 0));
        CHECK(cu.cuMemCreate(&handle, 2 * MIB, &here.placement, 0)); // stays mapped
        CHECK(cu.cuMemMap(buffers[step], 2 * MIB, 0, handle, 0));
        CHECK(cu.cuMemRelease(handle));
        expect((step + 1) * 2 * MIB, 0, 0);
    }
}

void scenario_out_of_memory(void)
{
    word held, refused;
    use_device(0);
    CHECK(cu.cuMemAlloc_v2(&held, 64 * MIB));
    for (int attempt = 0; attempt < 50; attempt++)
        CHECK_FAILS(cu.cuMemAlloc_v2(&refused, MIB << 20), DRIVER_OUT_OF_MEMORY); // fails
}
