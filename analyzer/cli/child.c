#include "analyzer/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const int FORWARDED[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                SIGUSR2, SIGALRM, SIGABRT, SIGWINCH};

// Schedulers signal a job's processes one after another, so the witness's copy may come a little later than
// ours.
static const struct timespec WITNESS_PATIENCE = {.tv_nsec = 50 * 1000 * 1000};

// Ctrl-C, `kill -- -PGID` and schedulers signal the whole group, the command included. Passing those on would
// deliver them twice, and a second SIGINT or SIGTERM aborts many a program's clean-up. Nothing in a signal
// says how it was addressed, so an idle process in the same group is asked whether it got one too.
struct witness {
    pid_t pid;
    int socket;
};

static _Noreturn void serve_as_witness(int socket)
{
    // `pkill leaktrace` must not look like a signal to the whole group.
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, 0, strlen(program_invocation_name));
    for (int number; read(socket, &number, sizeof number) == sizeof number;) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        bool seen = sigtimedwait(&one, NULL, &WITNESS_PATIENCE) == number;
        send(socket, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

// Without a witness, every signal is passed on.
static struct witness witness_start(void)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    if (pid == 0) {
        close(sockets[0]);
        serve_as_witness(sockets[1]);
    }
    close(sockets[1]);
    return (struct witness){pid, sockets[0]};
}

static bool witness_saw(const struct witness *witness, int number)
{
    bool seen = false;
    return send(witness->socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(witness->socket, &seen, sizeof seen) == sizeof seen && seen;
}

static void witness_stop(const struct witness *witness)
{
    if (witness->socket >= 0)
        close(witness->socket);
    if (witness->pid > 0) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
    }
}

static int forward_until_exit(pid_t child, const sigset_t *awaited, const struct witness *witness)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(awaited, &info);
        if (number < 0 || number == SIGCHLD)
            continue;
        bool has_it_already = witness_saw(witness, number) && getpgid(child) == getpgrp();
        if (!has_it_already && info.si_pid != child)
            kill(child, number);
    }
    return status;
}

// Signals that were meant for the command must not cost the user the report.
static void discard_pending(const sigset_t *awaited)
{
    while (sigtimedwait(awaited, NULL, &(struct timespec){0}) > 0)
        continue;
}

int child_run(char *const *command, void (*prepare)(const void *context), const void *context, int *status)
{
    // One way goes the word to start. The other way comes exec's errno, or the end of file when exec
    // succeeds.
    int failure = 0, channel[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
        return errno;

    // Signals are blocked, not handled, so that the command inherits the dispositions it would have had.
    sigset_t awaited, original_mask;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < sizeof FORWARDED / sizeof *FORWARDED; i++)
        sigaddset(&awaited, FORWARDED[i]);
    sigprocmask(SIG_BLOCK, &awaited, &original_mask);
    sighandler_t original_handler = signal(SIGCHLD, SIG_DFL); // if ignored, the exit status would be lost

    pid_t child = fork();
    if (child == 0) {
        close(channel[0]);
        if (read(channel[1], &(char){0}, 1) != 1)
            _exit(126);
        prepare(context);
        signal(SIGCHLD, original_handler);
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        execvp(command[0], command);
        failure = errno;
        _exit(write(channel[1], &failure, sizeof failure) < 0 ? 126 : 127);
    }
    if (child < 0)
        failure = errno;
    close(channel[1]);
    if (child > 0) {
        struct witness witness = witness_start();
        send(channel[0], "", 1, MSG_NOSIGNAL);
        if (read(channel[0], &failure, sizeof failure) != sizeof failure)
            failure = 0;
        *status = forward_until_exit(child, &awaited, &witness);
        witness_stop(&witness);
    }
    close(channel[0]);
    discard_pending(&awaited);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    return failure;
}

void child_log_to(const void *path)
{
    int log = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (log >= 0) {
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
    }
}

struct phrase child_failure(int status)
{
    if (WIFSIGNALED(status))
        return phrase("was killed by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) ? phrase("exited with status %d", WEXITSTATUS(status)) : phrase("%s", "");
}

int child_exit_alike(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    int number = WTERMSIG(status);
    prctl(PR_SET_DUMPABLE, 0); // our core file would overwrite the command's
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(number);
    return 128 + number; // a container's first process cannot signal itself
}
