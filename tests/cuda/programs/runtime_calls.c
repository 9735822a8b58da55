// Allocates through the CUDA runtime, shared or static, and prints what should be counted at each step.
// With CUBLAS it goes on to create a cuBLAS handle, which allocates through a runtime of its own.
#include <stdio.h>
#include <stdlib.h>

#include "leaktrace.h"

int cudaMalloc(void **address, size_t size);
int cudaMallocManaged(void **address, size_t size, unsigned flags);
int cudaMallocPitch(void **address, size_t *pitch, size_t width, size_t height);
int cudaMallocAsync(void **address, size_t size, void *stream);
int cudaHostAlloc(void **memory, size_t size, unsigned flags);
int cudaFree(void *address);
int cudaFreeAsync(void *address, void *stream);
int cudaDeviceReset(void);
int cublasCreate_v2(void **handle);

#define MIB ((size_t)1 << 20)

static void check(int result)
{
    if (result) {
        printf("error %d\n", result);
        exit(1);
    }
}

static void expect(size_t on_device, size_t pinned)
{
    printf("{\"cuda:0\": %zu, \"pinned\": %zu}\n", on_device, pinned);
    leaktrace_step();
}

int main(void)
{
    void *plain, *managed, *pitched, *ordered, *pinned;
    size_t pitch;
    check(cudaMalloc(&plain, 1 * MIB));
    expect(1 * MIB, 0);
    check(cudaMallocManaged(&managed, 2 * MIB, 1));
    check(cudaMallocPitch(&pitched, &pitch, 1000, 10));
    check(cudaMallocAsync(&ordered, 4 * MIB, NULL));
    check(cudaHostAlloc(&pinned, 64 * MIB, 0));
    expect(7 * MIB + pitch * 10, 64 * MIB);
    check(cudaFree(plain));
    check(cudaFreeAsync(ordered, NULL));
    expect(2 * MIB + pitch * 10, 64 * MIB);
    check(cudaDeviceReset());
    expect(0, 0);
#ifdef CUBLAS
    void *handle;
    check(cublasCreate_v2(&handle));
    leaktrace_step();
#endif
    return 0;
}
