// The calls that end a process image or unload code without running our exit handler, and the moment before a
// fork.
#include "preload/core/forks.h"
#include "preload/core/symbols.h"
#include "preload/record/handles.h"
#include "preload/record/launches.h"
#include "preload/record/process.h"
#include "preload/record/thread.h"
#include "preload/snapshot/retreat.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

EXPORT void _exit(int status)
{
    process_end(ENDING_EXIT, status);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

EXPORT void quick_exit(int status)
{
    process_may_end(ENDING_EXIT, status);
    NEXT(quick_exit)(status);
    __builtin_unreachable();
}

// The parent leaves through libc's own _exit, and returns only if it could not fork.
EXPORT int daemon(int keep_directory, int keep_descriptors)
{
    process_may_end(ENDING_EXIT, 0);
    int result = NEXT(daemon)(keep_directory, keep_descriptors);
    process_goes_on();
    return result;
}

static void note_exec(const char *program, char *const *environment)
{
    if (!process_is_traced())
        handles_note_exec_after_vfork(SYS(SYS_getpid));
    if (!launch_is_untraced(program, environment))
        return;
    if (!process_is_traced()) { // the child of vfork
        launches_add(SYS(SYS_getpid), program);
        return;
    }
    struct thread *thread = thread_enter();
    if (thread) {
        launches_report_exec(program);
        thread_leave(thread);
    }
}

#define EXEC(name, program, environment, ...)                                                                \
    note_exec(program, environment);                                                                         \
    process_end(ENDING_EXEC, 0);                                                                             \
    int result = NEXT(name)(__VA_ARGS__);                                                                    \
    process_goes_on();                                                                                       \
    return result

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    EXEC(execve, path, envp, path, argv, envp);
}

EXPORT int execv(const char *path, char *const argv[])
{
    EXEC(execv, path, environ, path, argv);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    EXEC(execvp, file, environ, file, argv);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    EXEC(execvpe, file, envp, file, argv, envp);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    EXEC(fexecve, "fexecve", envp, fd, argv, envp);
}

// libc's list forms call its execve directly. A list is gathered on the stack, which is safe after vfork.
enum list_form { WITH_PATH, WITH_SEARCH, WITH_ENVIRONMENT };

static int exec_list(enum list_form form, const char *file, const char *first, va_list rest)
{
    size_t count = 1;
    va_list counting;
    va_copy(counting, rest);
    for (const char *each = first; each;
         each = va_arg(counting, const char *)) // NOLINT(clang-analyzer-valist.*)
        count++;
    va_end(counting);
    char *argv[count];
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(rest, char *); // NOLINT(clang-analyzer-valist.*)
    if (form == WITH_ENVIRONMENT)
        return execve(file, argv, va_arg(rest, char **)); // NOLINT(clang-analyzer-valist.*)
    return form == WITH_SEARCH ? execvp(file, argv) : execv(file, argv);
}

#define EXEC_LIST(name, form)                                                                                \
    EXPORT int name(const char *file, const char *first, ...)                                                \
    {                                                                                                        \
        va_list rest;                                                                                        \
        va_start(rest, first);                                                                               \
        int result = exec_list(form, file, first, rest);                                                     \
        va_end(rest);                                                                                        \
        return result;                                                                                       \
    }

EXEC_LIST(execl, WITH_PATH)
EXEC_LIST(execlp, WITH_SEARCH)
EXEC_LIST(execle, WITH_ENVIRONMENT)

static void before_fork(void)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    if (retreat_is_due_before_fork()) {
        RELEASE(*process_ticket, TICKET_STOPPED);
        retreat();
    }
    thread_leave(thread);
}

__attribute__((constructor)) static void watch_forks(void)
{
    forks_watch(before_fork, NULL, NULL);
}

EXPORT int dlclose(void *handle)
{
    objects_begin_unloading();
    int result = NEXT(dlclose)(handle);
    objects_end_unloading();
    struct thread *thread = thread_enter();
    if (thread) {
        tree_forget_unloaded_code();
        thread_leave(thread);
    }
    return result;
}
