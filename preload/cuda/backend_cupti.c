// The back end that leaves the driver's function pointers alone, and listens to CUPTI's callbacks.
// CUPTI has room for one subscriber, and any other tool that wants it gets it.
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/core/symbols.h"
#include "preload/core/warn.h"
#include "preload/cuda/backend.h"
#include "preload/cuda/calls.h"
#include "preload/cuda/cupti_loader.h"
#include "preload/cuda/ledger.h"

#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"
#define NOT_TRACED ", so the driver's allocations were not traced. Use LEAKTRACE_CUDA=driver."
#define SLOT_TAKEN "Another tool, such as torch.profiler or Nsight, was using CUPTI" NOT_TRACED

enum { OLDEST_SUPPORTED_CUPTI = 11000 };
enum state { WAITING, SUBSCRIBED, STOPPED };

static _Atomic enum state state;
static bool other_tool_injected;
static struct cupti cupti;
static void *subscriber;
static pid_t subscribed_process;

static struct current ask_cupti(const struct driver_call *call)
{
    uint32_t device = 0;
    if (call->context_hint)
        cupti.get_device_id(call->context_hint, &device);
    return (struct current){call->context_hint, (int)device};
}

static void on_driver_call(const struct cuda_function *function, const struct cupti_call *data)
{
    if (data->site == CUPTI_ENTER) {
        call_enter(function->action);
        return;
    }
    struct driver_call call = {.action = function->action,
                               .arguments = data->arguments,
                               .result = *data->result,
                               .current = ask_cupti,
                               .context_hint = data->context};
    if (call_leave(&call))
        call_record(&call);
}

static void on_callback(void *user_data, int domain, uint32_t id, const void *data)
{
    (void)user_data;
    int saved_errno = errno;
    const struct cuda_function *function = domain == CUPTI_DRIVER_DOMAIN ? function_by_callback(id) : NULL;
    if (function)
        on_driver_call(function, data);
    else if (domain == CUPTI_RESOURCE_DOMAIN && id == CUPTI_CONTEXT_ENDING)
        cuda_ledger_end_context(((const struct cupti_resource *)data)->context, cuda_ledger_clock());
    errno = saved_errno;
}

static bool enable_callbacks(void)
{
    bool enabled =
        cupti.enable_callback(1, subscriber, CUPTI_RESOURCE_DOMAIN, CUPTI_CONTEXT_ENDING) == CUPTI_OK;
    for (int i = 0; enabled && i < FUNCTION_COUNT; i++) {
        const struct cuda_function *function = &watched_functions[i];
        // An older CUPTI rejects the ids of functions that came after it.
        if (function->callback_id &&
            cupti.enable_callback(1, subscriber, CUPTI_DRIVER_DOMAIN, function->callback_id) != CUPTI_OK)
            enabled = function->since > OLDEST_SUPPORTED_CUPTI;
    }
    return enabled;
}

// Returns null, or the warning that says why not.
static const char *subscribe(void)
{
    if (!cupti_load(&cupti))
        return "libcupti could not be loaded (LEAKTRACE_CUPTI may name it)" NOT_TRACED;
    int result = cupti.subscribe(&subscriber, on_callback, NULL);
    if (result != CUPTI_OK)
        return result == CUPTI_SLOT_TAKEN ? SLOT_TAKEN : "CUPTI refused to work with this driver" NOT_TRACED;
    if (enable_callbacks())
        return NULL;
    cupti.unsubscribe(subscriber);
    return "CUPTI refused to report the driver's calls" NOT_TRACED;
}

// The driver calls this from cuInit, in the library that INJECTION_VARIABLE names. CUPTI must not be started
// from a constructor.
EXPORT int InitializeInjection(void);
int InitializeInjection(void)
{
    if (backend_chosen() != &backend_cupti || atomic_load(&state) != WAITING)
        return 1;
    int saved_errno = errno;
    const char *failure = subscribe();
    subscribed_process = getpid();
    atomic_store(&state, failure ? STOPPED : SUBSCRIBED);
    if (failure)
        warn_incomplete(failure);
    errno = saved_errno;
    return 1;
}

static void give_way(void)
{
    enum state expected = SUBSCRIBED;
    // CUPTI can hang in the child of a fork.
    if (subscribed_process != getpid() || !atomic_compare_exchange_strong(&state, &expected, STOPPED))
        return;
    int saved_errno = errno;
    cupti.unsubscribe(subscriber);
    warn_incomplete(
        "CUPTI was handed over to another tool, such as torch.profiler, so the driver's allocations "
        "were not traced from then on. Use LEAKTRACE_CUDA=driver.");
    errno = saved_errno;
}

// For when the driver is in use and will not call InitializeInjection any more.
static void stop_waiting(void)
{
    enum state expected = WAITING;
    if (atomic_load(&state) == WAITING && atomic_compare_exchange_strong(&state, &expected, STOPPED))
        warn_incomplete(other_tool_injected ? SLOT_TAKEN
                                            : "The driver did not start leaktrace's use of CUPTI" NOT_TRACED);
}

static void start(void)
{
    struct object_extent self;
    if (!object_at((const void *)start, &self))
        return;
    const char *injected = getenv(INJECTION_VARIABLE);
    if (injected && *injected)
        other_tool_injected = strcmp(injected, self.object->l_name) != 0;
    else
        setenv(INJECTION_VARIABLE, self.object->l_name, 1);
}

static bool wants_wrapper(const struct cuda_function *function)
{
    if (function->action == ACTION_CLAIM_CUPTI)
        return true;
    if (other_tool_injected)
        stop_waiting();
    return false;
}

static int pass_on(const struct cuda_function *function, void *real, const union driver_arguments *arguments)
{
    if (function->action == ACTION_CLAIM_CUPTI)
        give_way();
    int result = call_real(real, arguments);
    // Look-ups are the only watched driver calls that succeed before cuInit.
    if (result == DRIVER_SUCCESS && function->action != ACTION_CLAIM_CUPTI &&
        function->action != ACTION_LOOK_UP)
        stop_waiting();
    return result;
}

const struct backend backend_cupti = {
    .start = start, .wants_wrapper = wants_wrapper, .call = pass_on, .device_in_use = stop_waiting};
