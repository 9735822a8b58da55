// What the hooks in hooks.def record, and the hooks on tensors' data.
#include "preload/blocks/next.h"
#include "preload/core/settings.h"
#include "preload/core/symbols.h"
#include "preload/heap/device.h"
#include "preload/record/activity.h"
#include "preload/record/event.h"
#include "preload/record/runs.h"
#include "preload/record/samples.h"
#include "preload/record/windows.h"
#include "preload/torch/check.h"
#include "preload/torch/names.h"
#include "preload/torch/reads.h"

#include <stdlib.h>

typedef void torch_handler(struct thread *thread, void *const *arguments);

// Laid out by trampolines.S.
struct torch_hook {
    void *original;
    torch_handler *handler;
    const char *name;
};

#define HOOK(handler, name) torch_handler torch_##handler;
#include "preload/torch/hooks.def"

void *torch_hook_enter(struct torch_hook *hook, void *const *arguments);

__attribute__((noinline)) static void *find_original(const char *name)
{
    STORE(event_with_torch, true);
    void *original = symbol_next(name);
    if (!original) { // untraced, the loader would have stopped the program here too
        settings_say("undefined symbol ", name, "");
        abort();
    }
    return original;
}

void *torch_hook_enter(struct torch_hook *hook, void *const *arguments)
{
    if (UNLIKELY(!LOAD(hook->original)))
        STORE(hook->original, find_original(hook->name));
    struct thread *thread = thread_enter();
    if (LIKELY(thread)) {
        hook->handler(thread, arguments);
        thread_leave(thread);
    }
    return hook->original;
}

ALWAYS_INLINE void count(struct thread *thread, enum site_kind kind)
{
    uint32_t *site = &thread->count_sites[kind - SITE_FIRST_COUNT];
    if (LIKELY(*site) || (*site = site_of(&stack_root, kind, -1, 0)))
        thread_push(thread, *site, 0, false);
}

void torch_on_view(struct thread *thread, void *const *arguments)
{
    samples_note_tensor(thread);
    if (UNLIKELY(thread->unsure_size))
        device_confirm_block(thread);
    count(thread, SITE_TENSORS_BORN);
    event_retag(thread, arguments[0], SITE_TENSOR);
    stackless_renew(thread);
    reads_update();
    if (UNLIKELY(!LOAD(activity.has_computed)) && thread->python.module)
        STORE(activity.has_computed, true);
}

// The storage is passed by address, and starts with its StorageImpl.
void torch_on_tensor(struct thread *thread, void *const *arguments)
{
    torch_on_view(thread, arguments);
    const void *storage_impl = *(void **)arguments[1];
    const struct storage *storage = storage_impl ? after_counts(storage_impl) : NULL;
    if (storage && storage->device.type != C10_CPU)
        torch_check_storage(storage_impl);
    else if (storage && UNLIKELY(!storage->is_resizable))
        reads_note_borrowed(storage);
}

void torch_on_node(struct thread *thread, void *const *arguments)
{
    (void)arguments;
    count(thread, SITE_NODES_BORN);
}

// An Edge starts with its node, and is passed by address. A view's node is set again long after its birth,
// but then it is a new node too.
void torch_on_gradient_edge(struct thread *thread, void *const *arguments)
{
    event_retag(thread, *(void **)arguments[1], SITE_NODE);
    if (UNLIKELY(LOAD(windows_open)))
        windows_note(thread, WINDOW_NODE_MADE, *(uintptr_t *)arguments[1]);
    if (UNLIKELY(!LOAD(activity.has_computed)))
        STORE(activity.has_computed, true);
}

void torch_on_save(struct thread *thread, void *const *arguments)
{
    count(thread, SITE_SAVES);
    if (UNLIKELY(LOAD(windows_open)))
        reads_note_in_window(thread, WINDOW_SAVE, storage_of(*(void **)arguments[1]));
}

void torch_on_release(struct thread *thread, void *const *arguments)
{
    (void)arguments;
    count(thread, SITE_RELEASES);
}

void torch_on_hook(struct thread *thread, void *const *arguments)
{
    (void)arguments;
    count(thread, SITE_HOOKS);
}

void torch_on_backward(struct thread *thread, void *const *arguments)
{
    (void)arguments;
    if (thread->runs_backward) // reentrant, as in checkpointing
        return;
    STORE(activity.backwards, LOAD(activity.backwards) + 1);
    count(thread, SITE_BACKWARDS);
    thread->calls_backward = true;
    thread->until_poll = 0; // they are a clock of their own
    STORE(origin_of_backward, origin_find(thread, NEED_TENSOR, 0).stack);
    thread->backward_caller = thread->python.depth ? origin_find(thread, NEED_PYTHON_OBJECT, 0).stack : NULL;
    if (LOAD(windows_open))
        windows_note_backward(thread);
}

// A device's nodes run on a thread of the engine's own, which has no Python frames. After an attach, the
// program's own thread may be in a pass whose start was not seen.
void torch_on_evaluate(struct thread *thread, void *const *arguments)
{
    reads_note_node(thread, arguments[2]);
    if (UNLIKELY(LOAD(windows_open)))
        windows_note(thread, WINDOW_NODE_RUN, (uintptr_t)arguments[2]);
    if (!thread->calls_backward && !thread->runs_backward)
        thread->runs_backward = LOAD(origin_of_backward) && !(python.layout && python_walk(&thread->python));
}

// A c10::Storage is a pointer, and is passed by address.
void torch_on_storage(struct thread *thread, void *const *arguments)
{
    reads_note_storage(thread, *(void **)arguments[0]);
    reads_note_in_window(thread, WINDOW_STORAGE, *(void **)arguments[0]);
}

// So is an at::Tensor.
void torch_on_export(struct thread *thread, void *const *arguments)
{
    reads_note_export(thread, *(void **)arguments[0]);
}

void torch_on_array(struct thread *thread, void *const *arguments)
{
    reads_note_in_window(thread, WINDOW_SHARE, storage_of(*(void **)arguments[0]));
}

// Every optimizer's step() opens a profiler scope of the user's kind. One that wraps another counts once.
void torch_on_scope(struct thread *thread, void *const *arguments)
{
    enum { USER_SCOPE = 7, SELF = 2 }; // the second is a local variable, after args and kwargs
    int depth =
        (uint8_t)(uintptr_t)arguments[1] == USER_SCOPE && python.layout ? python_walk(&thread->python) : 0;
    const struct python_level *levels = thread->python.levels;
    int level = 0;
    while (level < depth && !(levels[level].function && levels[level].function->steps_optimizer))
        level++;
    if (level + 1 < depth && levels[level + 1].function &&
        !strcmp(levels[level + 1].function->name, "__enter__"))
        runs_note_optimizer_step(thread, python_stack(&thread->python, level),
                                 python_local(&thread->python, level, SELF));
}

// Some builds, such as those for aarch64, take tensors' data from a mimalloc of their own and not from
// malloc.
static bool has_own_allocator;

// c10::alloc_cpu(size_t). It may throw, so nothing here may need undoing.
void *_ZN3c109alloc_cpuEm(size_t size);

EXPORT void *_ZN3c109alloc_cpuEm(size_t size)
{
    static void *(*original)(size_t);
    if (UNLIKELY(!LOAD(original)))
        STORE(original, find_original(ALLOC_CPU));
    self.next_is_data = size && size <= PTRDIFF_MAX;
    void *block = original(size);
    bool was_missed = self.next_is_data;
    self.next_is_data = false;
    if (UNLIKELY(was_missed) && block && !heap_next()->displaced) {
        if (!LOAD(has_own_allocator))
            STORE(has_own_allocator, true);
        event_alloc_data(block, size, CALLER);
    }
    return block;
}

EXPORT void free_cpu(void *block) __asm__(FREE_CPU);

void free_cpu(void *block)
{
    static void (*original)(void *);
    if (UNLIKELY(!LOAD(original)))
        STORE(original, find_original(FREE_CPU));
    if (LOAD(has_own_allocator))
        event_free(block);
    original(block);
}
