// What the thread does that `leaktrace` starts in a running process; see schemas/visit.h. It is no hook, so
// it may allocate, and wait for the GIL.
#include "schemas/visit.h"
#include "preload/torch/check.h"

#include "preload/attach/fork_delay.h"
#include "preload/attach/registered.h"
#include "preload/attach/slots.h"
#include "preload/blocks/next.h"
#include "preload/core/forks.h"
#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/core/warn.h"
#include "preload/heap/python_allocator.h"
#include "preload/record/chores.h"
#include "preload/record/process.h"
#include "preload/snapshot/advice.h"
#include "preload/snapshot/earlier.h"
#include "preload/snapshot/glibc_heap.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/prctl.h>

enum { LEASE_PERIOD = 50 * MILLISECOND };

static long recording_pid; // a forked child has its parent's

static void with_gil(void (*work)(void))
{
    bool has_python = python.layout && python.is_initialized();
    int (*take)(void) = has_python ? symbol_in(python.object, "PyGILState_Ensure") : NULL;
    void (*drop)(int) = has_python ? symbol_in(python.object, "PyGILState_Release") : NULL;
    if (!take || !drop) {
        work();
        return;
    }
    fork_delay_begin(FORK_DELAY_FOR_GIL);
    int state = take();
    work();
    drop(state);
    fork_delay_end(FORK_DELAY_FOR_GIL);
}

static void prepare_to_read_heap(void)
{
    if (loaded_late() && heap_next()->is_glibc)
        glibc_heap_prepare();
}

// With the GIL, waiting for the turn would stop the program.
static void between_copies_with_gil(void (*work)(void))
{
    snapshot_wait_for_copies();
    prepare_to_read_heap();
    with_gil(work);
}

static void take_snapshot(void)
{
    struct thread *thread = thread_enter();
    if (thread) {
        chores_answer_request(thread, python.layout && python.is_initialized());
        thread_leave(thread);
    }
}

static void note_sites_of_earlier_blocks(void)
{
    struct thread *thread = thread_enter();
    if (thread) {
        struct stack *stack = stack_old(&stack_root, FRAME_STARTUP);
        earlier_sites = (struct earlier_sites){site_of(stack, SITE_MALLOC, -1, 0),
                                               site_of(stack, SITE_TENSOR_DATA, -1, 0)};
        thread_leave(thread);
    }
}

static void wrap_and_take_snapshot(void)
{
    python_allocator_wrap_again();
    take_snapshot();
}

static bool lease_is_held(const char *directory)
{
    char buffer[VISIT_PATH + 32];
    struct text path = TEXT_IN(buffer);
    text_add(&path, directory);
    text_add(&path, "/");
    text_add_number(&path, SYS(SYS_getpid), 10);
    text_add(&path, LEASE_SUFFIX);
    int fd = sys_open(buffer, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    bool held = fd >= 0 && SYS(SYS_flock, fd, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
    if (fd >= 0)
        SYS(SYS_close, fd);
    return held || fd == -EMFILE || fd == -ENFILE;
}

static void warn_of_the_past(void)
{
    warn_blind(BLIND_TO_PAST,
               "it was running before leaktrace attached. Where its older memory was allocated "
               "is unknown, and totals leave that memory out");
    if (!heap_next()->is_glibc)
        warn_note("it does not use glibc's malloc, so its older blocks cannot be read: older tensors are not "
                  "listed, and what older C or C++ objects hold may seem to have no holder");
    if (object_named("libcuda.so"))
        warn_note(
            "GPU tensors from before the attach are not listed, and the driver's memory is not counted");
    if (object_named("libtorch_python"))
        torch_check_hooks();
}

static const char *record(struct visit *visit)
{
    if (!lease_is_held(visit->directory))
        return "it cannot read the trace directory; choose one that it can use, with -o";
    slots_redirect(); // first, or a block might be seen to come but not to go
    advice_read_from_kernel();
    registered_find();
    bool is_open = process_attach(visit->directory);
    if (is_open) {
        warn_of_the_past();
        note_sites_of_earlier_blocks();
        prepare_to_read_heap();
        with_gil(wrap_and_take_snapshot);
        RELEASE(visit->state, VISIT_RECORDING);
        for (; lease_is_held(visit->directory); sys_sleep(LEASE_PERIOD)) {
            slots_redirect();
            registered_keep_up();
        }
        snapshot_wait_at_most(1); // the time is up, and the last one shows what that would
        registered_find();
        between_copies_with_gil(take_snapshot);
    }
    process_detach();
    slots_restore();
    with_gil(python_allocator_unwrap);
    return is_open ? NULL : "it cannot write to the trace directory; choose one that it can use, with -o";
}

EXPORT const char *leaktrace_visit(struct visit *visit)
{
    SYS(SYS_prctl, PR_SET_NAME, VISIT_THREAD_NAME);
    self.forwarding = true; // what this thread allocates is not the program's
    if (visit->version != VISIT_VERSION)
        return "it has loaded another version of libleaktrace.so; use that version's leaktrace";
    forks_watch_now();
    fork_delay_install(&visit->forks);
    if (visit->purpose == VISIT_SNAPSHOT) {
        between_copies_with_gil(take_snapshot);
        snapshot_wait_for_copies(); // a sleeping program would not reap it
        return NULL;
    }
    long pid = SYS(SYS_getpid);
    if (!loaded_late())
        return "it was started with the tracer, whose recording has stopped; restart it";
    if (__atomic_exchange_n(&recording_pid, pid, __ATOMIC_ACQUIRE) == pid)
        return "an earlier attach to it has not ended yet; try again";
    const char *failure = record(visit);
    RELEASE(recording_pid, 0);
    return failure;
}
