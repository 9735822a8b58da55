// cuFFT's plans. Each keeps tables on the host and on the device, and its handle is only an index.
#include <stdlib.h>

#include "tests/cuda/standins/idle.h"

enum { MOST_PLANS = 8192, HOST_BYTES = 48 << 10, DEVICE_BYTES = 2 << 20, ALLOCATION_FAILED = 2 };

int cudaMalloc(void **address, size_t size);
int cudaFree(void *address);

static struct plan {
    void *on_device;
} * plans[MOST_PLANS];

DOES_NOTHING(cufftSetAutoAllocation)
DOES_NOTHING(cufftSetStream)
DOES_NOTHING(cufftSetWorkArea)
DOES_NOTHING(cufftXtExec)

PUBLIC int cufftCreate(int *handle)
{
    for (*handle = 1; *handle < MOST_PLANS; ++*handle)
        if (!plans[*handle])
            return (plans[*handle] = calloc(1, HOST_BYTES)) ? 0 : ALLOCATION_FAILED;
    return ALLOCATION_FAILED;
}

PUBLIC int cufftXtMakePlanMany(int handle, int rank, void *sizes, void *input, long input_stride,
                               long input_distance, int input_type, void *output, long output_stride,
                               long output_distance, int output_type, long batch, size_t *workspace)
{
    *workspace = 0;
    return cudaMalloc(&plans[handle]->on_device, DEVICE_BYTES) ? ALLOCATION_FAILED : 0;
}

PUBLIC int cufftDestroy(int handle)
{
    cudaFree(plans[handle]->on_device);
    free(plans[handle]);
    plans[handle] = NULL;
    return 0;
}
