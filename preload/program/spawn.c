// The calls that start a child without passing through exec's hooks, and those that wait for it.
#include "preload/core/clock.h"
#include "preload/core/symbols.h"
#include "preload/record/event.h"
#include "preload/record/handles.h"
#include "preload/record/launches.h"
#include "preload/record/process.h"
#include "preload/record/thread.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void note_start(long pid, const char *program, char *const *environment)
{
    int saved_errno = errno;
    if (launch_is_untraced(program, environment))
        launches_add(pid, program);
    errno = saved_errno;
}

static void note_end(long pid, int64_t since, int signal_number)
{
    struct thread *thread = process_is_traced() ? thread_enter() : NULL;
    if (thread) {
        launches_note_end(pid, since, signal_number);
        handles_note_wait(thread, pid);
        thread_leave(thread);
    }
}

#define SPAWN(name)                                                                                          \
    EXPORT int name(pid_t *result, const char *program, const posix_spawn_file_actions_t *actions,           \
                    const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])             \
    {                                                                                                        \
        pid_t own = 0;                                                                                       \
        pid_t *pid = result ? result : &own;                                                                 \
        int error = NEXT(name)(pid, program, actions, attributes, argv, envp);                               \
        if (!error) {                                                                                        \
            note_start(*pid, program, envp);                                                                 \
            handles_note_child(*pid, CALLER);                                                                \
        }                                                                                                    \
        return error;                                                                                        \
    }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)

EXPORT pid_t fork(void)
{
    pid_t pid = NEXT(fork)();
    handles_note_child(pid, CALLER);
    return pid;
}

EXPORT int system(const char *command)
{
    long stand_in = -SYS(SYS_gettid); // libc keeps the shell's pid to itself
    int64_t since = clock_now();
    note_start(stand_in, "sh", environ);
    int status = NEXT(system)(command);
    note_end(stand_in, since, 0);
    return status;
}

static pid_t note_wait(pid_t pid, const int *status)
{
    if (pid > 0 && (!status || WIFEXITED(*status) || WIFSIGNALED(*status)))
        note_end(pid, clock_now(), status && WIFSIGNALED(*status) ? WTERMSIG(*status) : 0);
    return pid;
}

// A handler could reap the child between two waits, and the program's own would then fail.
static bool can_wait_twice(void)
{
    struct sigaction action = {0};
    return !sigaction(SIGCHLD, NULL, &action) && action.sa_handler == SIG_DFL;
}

EXPORT pid_t waitpid(pid_t wanted, int *status, int options)
{
    if (launches_has_binary(wanted) && (options == WNOHANG || (!options && can_wait_twice()))) {
        siginfo_t ended = {0};
        if (waitid(P_PID, wanted, &ended, WEXITED | WNOWAIT | options) && errno == EINTR)
            return -1;
        if (ended.si_pid)
            launches_look_at(wanted);
    }
    return note_wait(NEXT(waitpid)(wanted, status, options), status);
}

EXPORT pid_t wait3(int *status, int options, struct rusage *usage)
{
    return note_wait(NEXT(wait3)(status, options, usage), status);
}

EXPORT pid_t wait4(pid_t wanted, int *status, int options, struct rusage *usage)
{
    return note_wait(NEXT(wait4)(wanted, status, options, usage), status);
}
