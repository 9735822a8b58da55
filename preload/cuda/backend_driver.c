// The default back end: stand between the program and the driver.
#include <errno.h>

#include "preload/core/warn.h"
#include "preload/cuda/backend.h"
#include "preload/cuda/calls.h"
#include "preload/cuda/ledger.h"
#include "preload/cuda/libraries.h"

static struct current ask_driver(const struct driver_call *call)
{
    (void)call;
    static void *_Atomic cache[2];
    int (*get_context)(uint64_t *) = library_function(&cache[0], DRIVER_LIBRARY, "cuCtxGetCurrent");
    int (*get_device)(int *) = library_function(&cache[1], DRIVER_LIBRARY, "cuCtxGetDevice");
    struct current current = {0};
    if (get_context && get_device && get_context(&current.context) == DRIVER_SUCCESS && current.context)
        get_device(&current.device);
    return current;
}

// Asking is safer than counting references, some of which the runtime may take through private interfaces.
static bool primary_has_ended(int device)
{
    static void *_Atomic cache;
    int (*get_state)(int, unsigned *, int *) =
        library_function(&cache, DRIVER_LIBRARY, "cuDevicePrimaryCtxGetState");
    unsigned flags;
    int active;
    return get_state && get_state(device, &flags, &active) == DRIVER_SUCCESS && !active;
}

static void record_context_change(const struct driver_call *call)
{
    const union driver_arguments *arguments = call->arguments;
    if (call->action == ACTION_CONTEXT_DESTROY)
        cuda_ledger_end_context(arguments->subject, call->began);
    else if (call->action == ACTION_PRIMARY_RETAIN)
        cuda_ledger_set_primary(arguments->placed.device, *arguments->result);
    else if (call->action == ACTION_PRIMARY_RESET ||
             (call->action == ACTION_PRIMARY_RELEASE && primary_has_ended(arguments->device)))
        cuda_ledger_end_primary(arguments->device, call->began);
}

// A later CUDA may give a name other arguments. It has not if the version we know yields the same pointer.
static bool has_known_arguments(void *look_up, const union driver_arguments *arguments)
{
    if (arguments->look_up.version <= NEWEST_CHECKED_CUDA)
        return true;
    void *known = NULL;
    int status;
    union driver_arguments again = *arguments;
    again.look_up.function = &known;
    again.look_up.version = NEWEST_CHECKED_CUDA;
    again.words[4] = (uintptr_t)&status; // cuGetProcAddress_v2 must not overwrite the program's
    return call_real(look_up, &again) == DRIVER_SUCCESS && known == *arguments->look_up.function;
}

static void wrap_looked_up(void *look_up, const union driver_arguments *arguments)
{
    const struct cuda_function *function =
        function_by_name(arguments->look_up.name, arguments->look_up.version);
    void **found = arguments->look_up.function;
    // A look-up that another library passes on comes through here twice.
    if (!function || !*found || is_wrapper(*found))
        return;
    if (has_known_arguments(look_up, arguments))
        *found = wrapper_for(function, *found, backend_driver.call);
    else
        warn_incomplete(
            "This CUDA has a newer form of a memory function than leaktrace knows, so some device "
            "allocations are missing.");
}

static int look_up_and_wrap(void *real, const union driver_arguments *arguments)
{
    int result = call_real(real, arguments);
    int saved_errno = errno;
    if (result == DRIVER_SUCCESS)
        wrap_looked_up(real, arguments);
    errno = saved_errno;
    return result;
}

static int call_and_record(const struct cuda_function *function, void *real,
                           const union driver_arguments *arguments)
{
    struct driver_call call = {.action = function->action, .arguments = arguments, .current = ask_driver};
    call_enter(function->action);
    call.result = call_real(real, arguments);
    int saved_errno = errno;
    if (call_leave(&call)) {
        call_record(&call);
        if (call.result == DRIVER_SUCCESS)
            record_context_change(&call);
    }
    errno = saved_errno;
    return call.result;
}

static bool wants_wrapper(const struct cuda_function *function)
{
    return function->action != ACTION_CLAIM_CUPTI;
}

static int intercept(const struct cuda_function *function, void *real,
                     const union driver_arguments *arguments)
{
    if (function->action == ACTION_LOOK_UP)
        return look_up_and_wrap(real, arguments);
    return call_and_record(function, real, arguments);
}

const struct backend backend_driver = {.wants_wrapper = wants_wrapper, .call = intercept};
