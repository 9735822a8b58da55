// second_subscriber before|after subscribes to CUPTI, as a profiler does, before or after the driver starts.
// It prints the result, and how many allocations it then hears of.
#include <stdio.h>
#include <string.h>

#include "tests/cuda/driver_api.h"

enum { MEM_ALLOC_ID = 243 };

cupti_subscribe cuptiSubscribe;
cupti_enable_callback cuptiEnableCallback;

static int heard;

static void listen(void *user_data, int domain, uint32_t id, const void *data)
{
    (void)user_data;
    heard += domain == CUPTI_DRIVER_DOMAIN && id == MEM_ALLOC_ID &&
             ((const struct cupti_call *)data)->site == CUPTI_EXIT;
}

static int subscribe(void)
{
    void *subscriber;
    int result = cuptiSubscribe(&subscriber, listen, NULL);
    return result ? result : cuptiEnableCallback(1, subscriber, CUPTI_DRIVER_DOMAIN, MEM_ALLOC_ID);
}

int main(int argc, char **argv)
{
    int before = argc > 1 && strcmp(argv[1], "before") == 0, result = before ? subscribe() : 0;
    word context, address;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuMemAlloc_v2(&address, 1000))
        return 1;
    if (!before)
        result = subscribe();
    if (cuMemAlloc_v2(&address, 2000))
        return 1;
    printf("subscribed with %d, heard %d\n", result, heard);
    return 0;
}
