#include "analyzer/live/waits.h"

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MILLISECOND = 1000000, SECOND = 1000000000 };
enum { EPOLL_PWAIT2 = 441 }; // missing from older headers

// Newer processors have only the general form of each call.
#ifdef SYS_epoll_wait
enum { EPOLL_WAIT = SYS_epoll_wait };
#else
enum { EPOLL_WAIT = -2 };
#endif

// The others that start afresh take the address of a struct timespec.
static bool takes_milliseconds(long call)
{
    return call == EPOLL_WAIT || call == SYS_epoll_pwait;
}

static size_t time_out_argument(long call)
{
    return call == SYS_rt_sigtimedwait ? 2 : 3;
}

int64_t wait_time_out(int memory, long call, const uint64_t arguments[SYSCALL_ARGUMENTS])
{
    uint64_t argument = arguments[time_out_argument(call)];
    struct timespec time;
    if (takes_milliseconds(call))
        return (int)argument * (int64_t)MILLISECOND;
    if (pread(memory, &time, sizeof time, (off_t)argument) != sizeof time)
        return -1;
    return time.tv_sec < INT64_MAX / SECOND ? time.tv_sec * SECOND + time.tv_nsec : INT64_MAX;
}

// The program's own timespec stays as it is. The new one goes below the stack, where neither libc's wrappers
// nor the stub reach. It is needed only until the call starts.
void wait_set_time_out(int thread, int memory, struct stopped *stopped, int64_t nanoseconds)
{
    struct timespec time = {nanoseconds / SECOND, nanoseconds % SECOND};
    uint64_t argument = stopped->stack - SPARE_STACK;
    if (takes_milliseconds(stopped->call))
        argument = (uint64_t)(nanoseconds + MILLISECOND - 1) / MILLISECOND;
    else if (pwrite(memory, &time, sizeof time, (off_t)argument) != sizeof time)
        return;
    machine_set_argument(thread, stopped, time_out_argument(stopped->call), argument);
}

enum wait_kind wait_kind_of(long call, const uint64_t arguments[SYSCALL_ARGUMENTS])
{
    enum { CONTENDED = 2 };
    switch (call) {
    case SYS_futex: // a lock, perhaps malloc's, is waited for like this
        return (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
                       ((arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT && (uint32_t)arguments[2] != CONTENDED)
                   ? WAIT_EXACT
                   : WAIT_OTHER;
    case SYS_recvfrom:
        return arguments[3] & MSG_WAITALL ? WAIT_OTHER : WAIT_DESCRIPTOR;
    case SYS_recvmsg:
        return arguments[2] & MSG_WAITALL ? WAIT_OTHER : WAIT_DESCRIPTOR;
    case SYS_accept:
    case SYS_accept4:
    case SYS_read:
    case SYS_readv:
        return WAIT_DESCRIPTOR;
    case EPOLL_WAIT:
    case SYS_epoll_pwait:
        return (int)arguments[time_out_argument(call)] < 0 ? WAIT_EXACT : WAIT_TIMER_ANEW;
    case EPOLL_PWAIT2:
    case SYS_rt_sigtimedwait:
    case SYS_semtimedop:
        return arguments[time_out_argument(call)] ? WAIT_TIMER_ANEW : WAIT_EXACT;
    case SYS_clock_nanosleep:
    case SYS_nanosleep:
#ifdef SYS_poll
    case SYS_pause:
    case SYS_poll:
    case SYS_select:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
        return WAIT_EXACT;
    default:
        return WAIT_OTHER;
    }
}
