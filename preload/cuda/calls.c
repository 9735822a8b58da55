#include "preload/cuda/calls.h"

#include "preload/blocks/regions.h"
#include "preload/cuda/accounting.h"
#include "preload/cuda/arrays.h"
#include "preload/cuda/ledger.h"
#include "preload/cuda/requester.h"
#include "preload/cuda/torch_pinned.h"
#include "preload/heap/device.h"
#include "preload/record/event.h"
#include "preload/snapshot/pinned.h"

static _Thread_local struct {
    unsigned depth;
    uint64_t began;
    bool was_forwarding;
} outermost;

// What the driver takes from the host to serve a request is not recorded. Its mappings would count pinned and
// managed memory twice, and its own records would seem to hold every allocation.
static bool hides_host_memory(enum action action)
{
    return action <= ACTION_LAST_REQUEST || action == ACTION_MAP;
}

void call_enter(enum action action)
{
    if (outermost.depth++)
        return;
    outermost.began = cuda_ledger_clock();
    outermost.was_forwarding = self.forwarding;
    self.forwarding |= hides_host_memory(action);
}

bool call_leave(struct driver_call *call)
{
    if (!outermost.depth || --outermost.depth)
        return false;
    self.forwarding = outermost.was_forwarding;
    call->began = outermost.began;
    return true;
}

static int device_at(const struct driver_call *call, const struct location *location)
{
    switch (location->type) {
    case LOCATION_DEVICE:
        return location->id;
    case LOCATION_HOST:
    case LOCATION_HOST_NUMA:
    case LOCATION_HOST_NUMA_CURRENT:
        return DEVICE_HOST;
    default: // managed memory with no preferred place
        return call->current(call).device;
    }
}

static void settle(const struct driver_call *call, enum request_kind kind, const uint64_t *key,
                   struct allocation allocation)
{
    if (call->result != DRIVER_SUCCESS) {
        accounting_refused(kind, allocation.device, allocation.size);
    } else if (allocation.size) {
        allocation.key = *key;
        accounting_granted(kind, allocation);
    }
}

static struct allocation in_current_context(const struct driver_call *call, uint64_t size)
{
    struct current current = call->current(call);
    return (struct allocation){.size = size, .context = current.context, .device = current.device};
}

static void settle_pitched(const struct driver_call *call)
{
    const union driver_arguments *arguments = call->arguments;
    size_t row = call->result == DRIVER_SUCCESS ? *arguments->pitched.pitch : arguments->pitched.width;
    settle(call, REQUEST_OTHER, arguments->result, in_current_context(call, row * arguments->pitched.height));
}

// A size of 0 says that it is pinned no longer.
static void note_pinned(uint64_t start, uint64_t size)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    lock_take(&regions_lock);
    if (size)
        pinned_add((struct range){start, start + size});
    else
        pinned_remove_starting_at(start);
    lock_drop(&regions_lock);
    thread_leave(thread);
}

static void settle_pinned(const struct driver_call *call)
{
    struct allocation allocation = in_current_context(call, call->arguments->alloc.size);
    allocation.device = DEVICE_HOST;
    if (call->result == DRIVER_SUCCESS && allocation.size)
        note_pinned(*call->arguments->result, allocation.size);
    settle(call, REQUEST_OTHER, call->arguments->result, allocation);
}

// With pinned_use_cuda_host_register, PyTorch's host allocator takes its reserve from malloc.
static void note_registered(uint64_t start, uint64_t size)
{
    note_pinned(start, size);
    if (pinned_allocator_is_asking()) {
        event_free((void *)start);
        accounting_granted(REQUEST_OTHER,
                           (struct allocation){.key = start, .size = size, .device = DEVICE_HOST});
    }
}

static void settle_stream_ordered(const struct driver_call *call)
{
    struct allocation allocation = {.size = call->arguments->alloc.size};
    if (!cuda_ledger_find_place(call->arguments->alloc.stream_or_pool, &allocation.device))
        allocation.device = call->current(call).device;
    settle(call, REQUEST_STREAM_ORDERED, call->arguments->result, allocation);
}

static void settle_created(const struct driver_call *call)
{
    const union driver_arguments *arguments = call->arguments;
    int device = device_at(call, &arguments->create.placement->location);
    struct allocation allocation = {.size = arguments->create.size, .is_handle = true, .device = device};
    settle(call, REQUEST_OTHER, arguments->result, allocation);
}

static void settle_array(const struct driver_call *call)
{
    const union driver_arguments *arguments = call->arguments;
    struct array_3d array;
    if (call->action == ACTION_ARRAY_2D) {
        const struct array_2d *flat = arguments->array.descriptor;
        array = (struct array_3d){flat->width, flat->height, 0, flat->format, flat->channels, 0};
    } else {
        array = *(const struct array_3d *)arguments->array.descriptor;
    }
    unsigned levels = call->action == ACTION_ARRAY_MIPMAPPED ? arguments->array.levels : 1;
    struct allocation allocation = in_current_context(call, array_size(array, levels));
    allocation.is_handle = true;
    settle(call, REQUEST_OTHER, arguments->result, allocation);
}

// A node's memory counts from when the node is added, as that is where its address and its stack are known.
static void settle_alloc_node(const struct driver_call *call, const struct alloc_node *node)
{
    struct allocation allocation = {.size = node->size, .device = device_at(call, &node->placement.location)};
    settle(call, REQUEST_OTHER, &node->address, allocation);
}

static void settle_any_node(const struct driver_call *call, const struct any_node *node)
{
    if (node->type == NODE_ALLOC)
        settle_alloc_node(call, &node->alloc);
    else if (node->type == NODE_FREE && call->result == DRIVER_SUCCESS)
        cuda_ledger_free(node->freed_address, call->began);
}

// Calls that ask for memory, which matter also when they fail for lack of it.
static void record_request(const struct driver_call *call)
{
    const union driver_arguments *arguments = call->arguments;
    switch (call->action) {
    case ACTION_ALLOC:
        settle(call, REQUEST_PLAIN, arguments->result, in_current_context(call, arguments->alloc.size));
        break;
    case ACTION_ALLOC_PITCHED:
        settle_pitched(call);
        break;
    case ACTION_ALLOC_PINNED:
        settle_pinned(call);
        break;
    case ACTION_ALLOC_ON_STREAM:
    case ACTION_ALLOC_FROM_POOL:
        settle_stream_ordered(call);
        break;
    case ACTION_CREATE:
        settle_created(call);
        break;
    case ACTION_ARRAY_2D:
    case ACTION_ARRAY_3D:
    case ACTION_ARRAY_MIPMAPPED:
        settle_array(call);
        break;
    case ACTION_ALLOC_NODE:
        settle_alloc_node(call, arguments->node.alloc);
        break;
    case ACTION_ANY_NODE:
        settle_any_node(call, arguments->node.any);
        break;
    case ACTION_ANY_NODE_V2:
        settle_any_node(call, arguments->node.any_v2);
        break;
    default:
        break;
    }
}

static void record_success(const struct driver_call *call)
{
    const union driver_arguments *arguments = call->arguments;
    switch (call->action) {
    case ACTION_FREE:
        cuda_ledger_free(arguments->subject, call->began);
        break;
    case ACTION_FREE_PINNED:
    case ACTION_UNREGISTER:
        note_pinned(arguments->subject, 0);
        cuda_ledger_free(arguments->subject, call->began);
        break;
    case ACTION_REGISTER:
        note_registered(arguments->map.address, arguments->map.size);
        break;
    case ACTION_FREE_NODE:
        cuda_ledger_free(arguments->node.freed_address, call->began);
        break;
    case ACTION_RETAIN:
        cuda_ledger_retain(*arguments->result);
        break;
    case ACTION_RELEASE:
        cuda_ledger_release(arguments->subject, call->began);
        break;
    case ACTION_MAP:
        cuda_ledger_map(arguments->map.address, arguments->map.size, arguments->map.handle,
                        requester_find().caller);
        break;
    case ACTION_UNMAP:
        cuda_ledger_unmap(arguments->map.address, arguments->map.size, call->began,
                          requester_find().kind == REQUESTER_OUTSIDE);
        break;
    case ACTION_FREE_RANGE:
        cuda_ledger_free_range(arguments->map.address, arguments->map.size, call->began);
        break;
    case ACTION_NEW_STREAM:
        cuda_ledger_set_place(*arguments->result, call->current(call).device);
        break;
    case ACTION_NEW_POOL:
        cuda_ledger_set_place(*arguments->result, device_at(call, &arguments->placed.placement->location));
        break;
    case ACTION_POOL_OF_DEVICE:
        cuda_ledger_set_place(*arguments->result, arguments->placed.device);
        break;
    case ACTION_POOL_OF_LOCATION:
        cuda_ledger_set_place(*arguments->result, device_at(call, arguments->placed.location));
        break;
    case ACTION_FORGET_PLACE:
        cuda_ledger_forget_place(arguments->subject, call->began);
        break;
    case ACTION_MEMORY_INFO:
        accounting_memory_queried();
        break;
    default:
        break;
    }
}

void call_record(const struct driver_call *call)
{
    bool request = call->action <= ACTION_LAST_REQUEST;
    // After any other error the arguments may be what was wrong, and are not safe to follow.
    if (request && (call->result == DRIVER_SUCCESS || call->result == DRIVER_OUT_OF_MEMORY))
        record_request(call);
    else if (call->result == DRIVER_SUCCESS)
        record_success(call);
}
