// Enough of cuDNN's back end for PyTorch's real front end and caches to run. It offers one engine for any
// graph, and computes nothing.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/standins/idle.h"

enum { PLAN_BYTES = 200 << 10 }; // PyTorch's source says that 10,000 plans take about 2 GiB
enum { EXECUTION_PLAN = 5 };
enum { TYPE_INT64 = 3, TYPE_BEHAVIOR_NOTE = 23 };
enum { HEURISTIC_RESULTS = 202, ENGINE_OF_CONFIGURATION = 300, ENGINE_COUNT = 802 };

struct descriptor {
    int type;
    void *plan;
};

MAKES_HANDLE(cudnnCreate)
DOES_NOTHING(cudnnDestroy)
DOES_NOTHING(cudnnSetStream)
DOES_NOTHING(cudnnBackendSetAttribute)
DOES_NOTHING(cudnnBackendExecute)

PUBLIC size_t cudnnGetVersion(void)
{
    return 92801;
}

PUBLIC size_t cudnnGetCudartVersion(void)
{
    return 13020;
}

PUBLIC int cudnnGetStream(void *handle, void **stream)
{
    *stream = NULL;
    return 0;
}

PUBLIC int cudnnBackendCreateDescriptor(int type, struct descriptor **descriptor)
{
    *descriptor = malloc(sizeof **descriptor);
    **descriptor = (struct descriptor){.type = type};
    return 0;
}

PUBLIC int cudnnBackendDestroyDescriptor(struct descriptor *descriptor)
{
    if (descriptor)
        free(descriptor->plan);
    free(descriptor);
    return 0;
}

PUBLIC int cudnnBackendFinalize(struct descriptor *descriptor)
{
    if (descriptor->type == EXECUTION_PLAN && !descriptor->plan)
        descriptor->plan = memset(malloc(PLAN_BYTES), 1, PLAN_BYTES);
    return 0;
}

PUBLIC int cudnnBackendGetAttribute(void *descriptor, int name, int type, int64_t room, int64_t *count,
                                    void *values)
{
    if (count)
        *count = name == HEURISTIC_RESULTS || name == ENGINE_OF_CONFIGURATION || type == TYPE_INT64;
    if (values && type == TYPE_BEHAVIOR_NOTE)
        *(int32_t *)values = 0;
    if (values && type == TYPE_INT64)
        *(int64_t *)values = name == ENGINE_COUNT;
    return 0;
}
