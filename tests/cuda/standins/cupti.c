// A stand-in for CUPTI's callback interface, with its single place for a subscriber. It records no
// activities. STANDIN_CUPTI_ERROR makes subscribing fail with that code.
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/standins/gpu.h"

#define PUBLIC __attribute__((visibility("default")))

enum { DOMAIN_LIMIT = 8, ID_LIMIT = 1024, INVALID_PARAMETER = 1, INVALID_DEVICE = 2, VERSION = 130200 };

static struct {
    cupti_callback *callback;
    void *user_data;
    bool enabled[DOMAIN_LIMIT][ID_LIMIT];
} slot;

static void deliver(int domain, uint32_t id, const void *data)
{
    if (slot.enabled[domain][id])
        slot.callback(slot.user_data, domain, id, data);
}

PUBLIC int cuptiSubscribe(void **subscriber, cupti_callback *callback, void *user_data)
{
    const char *error = getenv("STANDIN_CUPTI_ERROR");
    if (error)
        return (int)strtol(error, NULL, 10);
    if (slot.callback)
        return CUPTI_SLOT_TAKEN;
    slot.callback = callback;
    slot.user_data = user_data;
    *subscriber = &slot;
    standin_listen(deliver);
    return CUPTI_OK;
}

PUBLIC int cuptiUnsubscribe(void *subscriber)
{
    if (subscriber != &slot || !slot.callback)
        return INVALID_PARAMETER;
    standin_listen(NULL);
    memset(&slot, 0, sizeof slot);
    return CUPTI_OK;
}

PUBLIC int cuptiEnableCallback(uint32_t enable, void *subscriber, int domain, uint32_t id)
{
    if (subscriber != &slot || domain >= DOMAIN_LIMIT || id >= ID_LIMIT)
        return INVALID_PARAMETER;
    slot.enabled[domain][id] = enable;
    return CUPTI_OK;
}

PUBLIC int cuptiGetDeviceId(word context, uint32_t *device)
{
    int found = standin_device_of(context);
    if (found == ON_HOST)
        return INVALID_DEVICE;
    *device = (uint32_t)found;
    return CUPTI_OK;
}

PUBLIC int cuptiGetVersion(uint32_t *version)
{
    *version = VERSION;
    return CUPTI_OK;
}

#define DOES_NOTHING(name)                                                                                   \
    PUBLIC int name(void)                                                                                    \
    {                                                                                                        \
        return CUPTI_OK;                                                                                     \
    }

// What torch.profiler calls besides.
DOES_NOTHING(cuptiEnableDomain)
DOES_NOTHING(cuptiFinalize)
DOES_NOTHING(cuptiActivityEnable)
DOES_NOTHING(cuptiActivityDisable)
DOES_NOTHING(cuptiActivityEnableCudaEventDeviceTimestamps)
DOES_NOTHING(cuptiActivityEnableDriverApi)
DOES_NOTHING(cuptiActivityEnableRuntimeApi)
DOES_NOTHING(cuptiActivityFlushAll)
DOES_NOTHING(cuptiActivityPushExternalCorrelationId)
DOES_NOTHING(cuptiActivityPopExternalCorrelationId)
DOES_NOTHING(cuptiActivityRegisterCallbacks)
DOES_NOTHING(cuptiActivityRegisterTimestampCallback)
DOES_NOTHING(cuptiActivitySetAttribute)
