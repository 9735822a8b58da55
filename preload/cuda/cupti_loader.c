#include "preload/cuda/cupti_loader.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/cuda/libraries.h"

// The handle is never closed: CUPTI's callbacks can run until the process ends.
static const struct link_map *open_library(const char *name)
{
    struct link_map *object = NULL;
    void *handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &object) != 0)
        dlerror(); // the program must not find our error there
    return object;
}

static const struct link_map *open_matching_runtime(void)
{
    const struct link_map *runtime = object_named(RUNTIME_LIBRARY);
    const char *suffix = runtime ? strstr(text_file_name(runtime->l_name), ".so.") : NULL;
    char name[64] = CUPTI_LIBRARY;
    size_t used = strlen(name);
    if (!suffix || used + strlen(suffix) >= sizeof name)
        return NULL;
    memcpy(name + used, suffix, strlen(suffix) + 1);
    return open_library(name);
}

static const struct link_map *find_library(void)
{
    const struct link_map *object = object_named(CUPTI_LIBRARY);
    if (object)
        return open_library(object->l_name);
    const char *setting = getenv("LEAKTRACE_CUPTI");
    if (setting && *setting)
        return open_library(setting);
    static const char names[][16] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so"};
    object = open_matching_runtime();
    for (size_t i = 0; !object && i < sizeof names / sizeof *names; i++)
        object = open_library(names[i]);
    return object;
}

bool cupti_load(struct cupti *cupti)
{
    const struct link_map *object = find_library();
    if (!object)
        return false;
    cupti->subscribe = symbol_in(object, "cuptiSubscribe");
    cupti->unsubscribe = symbol_in(object, "cuptiUnsubscribe");
    cupti->enable_callback = symbol_in(object, "cuptiEnableCallback");
    cupti->get_device_id = symbol_in(object, "cuptiGetDeviceId");
    return cupti->subscribe && cupti->unsubscribe && cupti->enable_callback && cupti->get_device_id;
}
