#include "analyzer/live/inject.h"

#include "analyzer/base/text.h"
#include "analyzer/live/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SMALL_PAGE = 4096,
    LARGEST_PAGE = 65536,
    SEARCH_SECONDS = 10,
    LINGER_SECONDS = 2,
    PAUSE_MICROSECONDS = 1000
};

// A thread whose time-out is at stake is the last resort, once the others have had this long.
enum { TIMER_PATIENCE_MILLISECONDS = 200 };

struct injection {
    struct program program;
    struct visit visit;
    int memory;
    uint64_t stub;
    char *error;
};

enum attempt { ATTEMPT_DONE, ATTEMPT_AGAIN, ATTEMPT_REFUSED };

// A fiber's or a goroutine's stack may end anywhere. A thread's own lies below its thread-local variables.
// Its guard may be within the mapping, where it cannot be read.
static bool has_room_on_stack(int memory, const mappings *all, const struct stopped *stopped)
{
    static char room[STACK_NEEDED];
    const struct mapping *stack = mapping_at(all, stopped->stack);
    return stack && stopped->stack - stack->start >= STACK_NEEDED &&
           pread(memory, room, sizeof room, (off_t)(stopped->stack - STACK_NEEDED)) == sizeof room &&
           (text_is(stack->path, "[stack]") ||
            (stack == mapping_at(all, stopped->thread_pointer) && stopped->stack < stopped->thread_pointer));
}

// Its handler would run before the stub, and the wait that it should have ended would go on.
static bool has_signal_pending(struct pool *pool, int thread)
{
    const char *status = target_read(pool, thread, "status");
    uint64_t pending = strtoull(target_field(status, "SigPnd:"), NULL, 16) |
                       strtoull(target_field(status, "ShdPnd:"), NULL, 16);
    return pending & ~strtoull(target_field(status, "SigBlk:"), NULL, 16);
}

static bool write_at(const struct injection *injection, uint64_t address, const void *bytes, ssize_t size)
{
    return pwrite(injection->memory, bytes, (size_t)size, (off_t)address) == size;
}

// Only a visit that loads the library needs the fork handlers.
static bool write_stub(const struct injection *injection)
{
    const struct visit *visit = &injection->visit;
    uint64_t pid_at = visit->page + offsetof(struct visit, pid);
    ssize_t code = FORK_HANDLERS_END - BEFORE_FORK - (ssize_t)sizeof pid_at;
    return write_at(injection, injection->stub, STUB_START, STUB_END - STUB_START) &&
           (visit->entry ||
            (write_at(injection, visit->before_fork, BEFORE_FORK, code) &&
             write_at(injection, visit->before_fork + (uint64_t)code, &pid_at, sizeof pid_at)));
}

static enum attempt try_thread(struct pool *pool, const struct injection *injection, const mappings *all,
                               const struct threads *threads, struct sighting *seen)
{
    int thread = seen->thread;
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL)) {
        // So is a thread that is ending refused.
        bool is_refused = errno != ESRCH && !target_has_ended(thread);
        if (is_refused)
            target_explain_refusal(injection->program.pid, injection->error);
        return is_refused ? ATTEMPT_REFUSED : ATTEMPT_AGAIN;
    }
    int status = 0;
    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
    if (waitpid(thread, &status, __WALL) != thread || !WIFSTOPPED(status))
        return ATTEMPT_AGAIN;
    int64_t stopped_at = threads_now();
    bool is_event = status >> 16 == PTRACE_EVENT_STOP;
    struct stopped stopped;
    struct system_call earlier = {.number = seen->call};
    memcpy(earlier.arguments, seen->arguments, sizeof earlier.arguments);
    bool is_read = machine_read(thread, &earlier, &stopped);
    bool is_safe =
        is_read && is_event && WSTOPSIG(status) == SIGTRAP &&
        has_room_on_stack(injection->memory, all, &stopped) &&
        machine_can_divert(thread, &stopped, program_is_in_libc(&injection->program, stopped.instruction)) &&
        program_is_at_safe_point(&injection->program, thread, &stopped) &&
        !(stopped.call >= 0 && has_signal_pending(pool, thread));
    if (is_read)
        threads_keep_time(threads, seen, &stopped, stopped_at);
    errno = 0;
    bool is_diverted =
        is_safe && write_stub(injection) &&
        machine_divert(thread, injection->memory, &stopped, injection->stub, &injection->visit);
    int cause = errno;
    ptrace(PTRACE_DETACH, thread, NULL, (void *)(intptr_t)(is_event ? 0 : WSTOPSIG(status)));
    if (is_diverted)
        return ATTEMPT_DONE;
    if (!is_safe || !cause || cause == ESRCH) // the last two: the process is exiting, or calling exec
        return ATTEMPT_AGAIN;
    target_fail(injection->error,
                "the memory of process %d cannot be written: %s. Start it with `leaktrace run --` instead",
                injection->program.pid, strerror(cause));
    return ATTEMPT_REFUSED;
}

static int64_t milliseconds_now(void)
{
    return threads_now() / 1000000;
}

static enum attempt try_each_thread(const struct injection *injection, struct threads *threads,
                                    enum stop_cost dearest)
{
    struct pool pool = {0};
    enum attempt attempt = ATTEMPT_AGAIN;
    mappings all = target_mappings(&pool, injection->program.pid);
    sightings now = threads_look(threads, &pool);
    for (size_t i = 0; attempt == ATTEMPT_AGAIN && i < now.count && now.items[i].cost <= dearest; i++) {
        struct sighting *seen = threads_prepare_stop(threads, now.items[i].thread, dearest);
        if (seen)
            attempt = try_thread(&pool, injection, &all, threads, seen);
    }
    pool_release(&pool);
    return attempt;
}

static bool borrow_a_thread(const struct injection *injection)
{
    int pid = injection->program.pid;
    struct threads threads = {.program = &injection->program};
    enum attempt attempt = ATTEMPT_AGAIN;
    for (int64_t began = milliseconds_now(); attempt == ATTEMPT_AGAIN; usleep(PAUSE_MICROSECONDS)) {
        int64_t waited = milliseconds_now() - began;
        if (target_is_gone(pid, injection->memory, injection->error) || !target_check(pid, injection->error))
            break;
        if (waited > SEARCH_SECONDS * 1000) {
            target_fail(injection->error,
                        "no thread of process %d came to a safe point in %d s: all stayed in malloc, the "
                        "loader, or a call that a stop would cut short or prolong. Try again",
                        pid, SEARCH_SECONDS);
            break;
        }
        attempt = try_each_thread(injection, &threads,
                                  waited < TIMER_PATIENCE_MILLISECONDS ? COST_RUNNING : COST_UNSURE);
    }
    pool_release(&threads.pool);
    return attempt == ATTEMPT_DONE;
}

static bool prepare_and_borrow(struct injection *injection, int pid)
{
    bool is_ready = program_open(&injection->program, pid, injection->memory, injection->error) &&
                    program_find_functions(&injection->program, &injection->visit, injection->error);
    injection->stub =
        is_ready ? program_find_room(&injection->program, (size_t)(FORK_HANDLERS_END - STUB_START)) : 0;
    // They stay registered, so they go at the very end, where another release's stub will not overwrite them.
    uint64_t end = (injection->stub / SMALL_PAGE + 1) * SMALL_PAGE;
    injection->visit.before_fork = end - (uint64_t)(FORK_HANDLERS_END - BEFORE_FORK);
    injection->visit.after_fork = end - (uint64_t)(FORK_HANDLERS_END - AFTER_FORK);
    if (is_ready && (!injection->stub || !machine_can_run_stub()))
        is_ready = target_fail(injection->error,
                               "the code that starts the tracer cannot be placed in process %d. "
                               "Start it with `leaktrace run --` instead",
                               pid);
    bool is_done = is_ready && borrow_a_thread(injection);
    program_close(&injection->program);
    return is_done;
}

// A child does it, out of reach of the signals that end or suspend the tool. So no thread is left stopped, or
// with an EINTR that was about to be taken back.
static bool inject_from_child(struct injection *injection, int pid, char *error)
{
    injection->error =
        mmap(NULL, TARGET_ERROR_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (injection->error == MAP_FAILED)
        return target_fail(error, "out of memory");
    target_fail(injection->error, "the attempt on process %d was cut short", pid);
    pid_t child = fork();
    if (!child) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        setsid();
        if (prepare_and_borrow(injection, pid))
            *injection->error = '\0';
        _exit(0);
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    bool is_done = !*injection->error || target_fail(error, "%s", injection->error);
    munmap(injection->error, TARGET_ERROR_SIZE);
    return is_done;
}

// Far from where the kernel puts programs, heaps and mappings.
static uint64_t choose_page(int pid)
{
    const uint64_t lowest = (uint64_t)1 << 45, choices = (uint64_t)1 << 26;
    struct pool pool = {0};
    mappings all = target_mappings(&pool, pid);
    uint64_t chance = (uint64_t)getpid();
    if (getrandom(&chance, sizeof chance, GRND_NONBLOCK) < 0)
        chance += (uint64_t)milliseconds_now();
    uint64_t page = lowest + chance % choices * LARGEST_PAGE;
    for (const struct mapping *taken; (taken = mapping_at(&all, page));)
        page = taken->end;
    pool_release(&pool);
    return page;
}

// glibc needs the last two in every thread, for setuid and pthread_cancel.
static uint64_t signals_to_block(void)
{
    static const int open[] = {SIGSEGV, SIGBUS, SIGSYS, __SIGRTMIN, __SIGRTMIN + 1};
    uint64_t blocked = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(open); i++)
        blocked &= ~((uint64_t)1 << (open[i] - 1));
    return blocked;
}

struct visitor inject_visitor(int pid, enum visit_purpose purpose, const char *library, const char *directory,
                              char *error)
{
    struct injection injection = {.visit = {.page = choose_page(pid),
                                            .blocked_signals = signals_to_block(),
                                            .linger = {LINGER_SECONDS},
                                            .entry_name = VISIT_ENTRY,
                                            .version = VISIT_VERSION,
                                            .purpose = purpose,
                                            .pid = pid,
                                            .loading = pid}};
    struct visitor visitor = {pid, -1, injection.visit.page};
    if (snprintf(injection.visit.library, VISIT_PATH, "%s", library) >= VISIT_PATH ||
        snprintf(injection.visit.directory, VISIT_PATH, "%s", directory) >= VISIT_PATH) {
        target_fail(error, "the path of the library or of the trace directory is too long");
        return visitor;
    }
    if (!target_check(pid, error))
        return visitor;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    visitor.memory = injection.memory = open(path, O_RDWR | O_CLOEXEC);
    if (visitor.memory < 0 ? !target_explain_refusal(pid, error)
                           : !inject_from_child(&injection, pid, error)) {
        target_is_gone(pid, visitor.memory, error);
        visitor_forget(&visitor);
    }
    return visitor;
}

enum visitor_news visitor_news(const struct visitor *visitor, char *error)
{
    struct visit visit;
    char message[TARGET_ERROR_SIZE] = "";
    if (pread(visitor->memory, &visit, sizeof visit, (off_t)visitor->page) != sizeof visit)
        return target_is_gone(visitor->pid, visitor->memory, error) ? VISITOR_LOST : VISITOR_ABSENT;
    if (visit.start_error)
        target_fail(error, "it could not start a thread: %s", strerror((int)visit.start_error));
    else if (visit.failure && pread(visitor->memory, message, sizeof message - 1, (off_t)visit.failure) > 0)
        target_fail(error, "%s", message);
    else
        return visit.state == VISIT_RECORDING ? VISITOR_RECORDING : VISITOR_ARRIVING;
    return VISITOR_FAILED;
}

void visitor_forget(struct visitor *visitor)
{
    if (visitor->memory >= 0)
        close(visitor->memory);
    visitor->memory = -1;
}
