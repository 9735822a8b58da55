// No instruction jumps without a register, so the stub gives up x17 to go back. A thread is borrowed only
// where that is free: next to a call or a return, which the linker may route through it, or in a wait of
// libc's.
#include "analyzer/live/machine.h"

#include "analyzer/live/visit_fields.h"

#include <elf.h>
#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define SVC 0xd4000001U
enum { INSTRUCTION = 4, CALL_NUMBER = 8, RESUME_REGISTER = 17 };
enum { REGISTERS_SVE = 0x405, REGISTERS_STREAMING_SVE = 0x40b, REGISTERS_SHADOW_STACK = 0x410 };

// On entry the stack has the visit and then SPARE_STACK bytes, and x17 has the address to go on at. The stub
// needs nothing more from the tool, which may be gone. `hint 34` lets a guarded page be called indirectly.
// clang-format off
__asm__(
    ".pushsection .rodata\n"
    ".balign 8\n"
    ".globl STUB_START, STUB_END, BEFORE_FORK, AFTER_FORK, FORK_HANDLERS_END\n"
    ".macro pairs operation\n"
    "   \\operation x0, x1, [sp, 0]; \\operation x2, x3, [sp, 16]; \\operation x4, x5, [sp, 32]\n"
    "   \\operation x6, x7, [sp, 48]; \\operation x8, x9, [sp, 64]; \\operation x10, x11, [sp, 80]\n"
    "   \\operation x12, x13, [sp, 96]; \\operation x14, x15, [sp, 112]; \\operation x16, x17, [sp, 128]\n"
    "   \\operation x18, x19, [sp, 144]; \\operation x20, x30, [sp, 160]\n"
    ".endm\n"
    ".macro vectors operation\n"
    "   add x0, sp, 208\n"
    "   .irp four, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d, v20.2d-v23.2d,"
    "              v24.2d-v27.2d, v28.2d-v31.2d\n"
    "   \\operation {\\four}, [x0], 64\n"
    "   .endr\n"
    ".endm\n"
    ".macro call field\n"
    "   ldr x16, [x19, .L\\field]\n"
    "   blr x16\n"
    ".endm\n"
    ".macro system number\n"
    "   mov x8, \\number\n"
    "   svc 0\n"
    ".endm\n"
    "STUB_START:\n"
    "   sub sp, sp, 720\n"
    "   pairs stp\n"
    "   mrs x0, nzcv\n"
    "   mrs x1, fpsr\n"
    "   stp x0, x1, [sp, 176]\n"
    "   vectors st1\n"
    "   add x19, sp, 720\n"
    "   add x1, x19, .Lblocked_signals\n" // the new thread inherits this mask
    "   add x2, x19, .Lscratch\n"
    "   bl .Lset_mask\n"
    "   call errno_location\n"
    "   mov x20, x0\n"
    "   ldr w0, [x20]\n"
    "   str w0, [x19, .Lscratch+8]\n"
    "   ldr x0, [x19, .Lpage]\n"
    "   mov x1, 4096\n"
    "   mov x2, 3\n"    // PROT_READ | PROT_WRITE
    "   mov x3, 0x22\n" // MAP_ANONYMOUS | MAP_PRIVATE
    "   movk x3, 0x10, lsl 16\n" // MAP_FIXED_NOREPLACE
    "   mov x4, -1\n"
    "   mov x5, 0\n"
    "   system 222\n" // mmap
    "   ldr x3, [x19, .Lpage]\n"
    "   cmp x0, x3\n"
    "   b.ne 1f\n"
    "   mov x1, 2256\n"
    "2: subs x1, x1, 8\n"
    "   ldr x2, [x19, x1]\n"
    "   str x2, [x3, x1]\n"
    "   b.ne 2b\n"
    "   add x0, x19, .Lscratch+16\n"
    "   adr x2, .Lvisit\n"
    "   call pthread_create\n"
    "   cbz w0, 1f\n"
    "   ldr x1, [x19, .Lpage]\n"
    "   str w0, [x1, .Lstart_error]\n"
    "1: ldr w0, [x19, .Lscratch+8]\n"
    "   str w0, [x20]\n"
    "   add x1, x19, .Lscratch\n"
    "   mov x2, 0\n"
    "   bl .Lset_mask\n"
    "   vectors ld1\n"
    "   ldp x0, x1, [sp, 176]\n"
    "   msr nzcv, x0\n"
    "   msr fpsr, x1\n"
    "   pairs ldp\n"
    "   add sp, sp, 720 + 2256 + 128\n"
    "   ret x17\n"

    ".Lset_mask:\n"
    "   mov x0, 2\n" // SIG_SETMASK
    "   mov x3, 8\n"
    "   system 135\n" // rt_sigprocmask
    "   ret\n"

    ".Lvisit:\n"
    "   hint 34\n"
    "   stp x19, x30, [sp, -16]!\n"
    "   mov x19, x0\n"
    "   call pthread_self\n"
    "   call pthread_detach\n"
    "   ldr x0, [x19, .Lentry]\n"
    "   cbnz x0, 1f\n"
    "   ldr x0, [x19, .Lbefore_fork]\n"
    "   ldr x1, [x19, .Lafter_fork]\n"
    "   mov x2, 0\n"
    "   mov x3, 0\n"
    "   call register_atfork\n"
    "   adr x0, .Lten_milliseconds\n" // for a fork that is among its other handlers, and so will not run these
    "   mov x1, 0\n"
    "   system 101\n" // nanosleep
    "   add x0, x19, .Llibrary\n"
    "   mov x1, 2\n" // RTLD_NOW
    "   call dlopen\n"
    "   cbz x0, 2f\n"
    "   add x1, x19, .Lentry_name\n"
    "   call dlsym\n"
    "   cbnz x0, 1f\n"
    "2: ldr x0, [x19, .Ldlerror]\n"
    "1: add x1, x19, .Lloading\n"
    "   stlr wzr, [x1]\n"
    "   mov x16, x0\n"
    "   mov x0, x19\n"
    "   blr x16\n"
    "   str x0, [x19, .Lfailure]\n"
    "   cbz x0, 1f\n"
    "   add x0, x19, .Llinger\n"
    "   mov x1, 0\n"
    "   system 101\n"
    "1: mov x0, x19\n"
    "   mov x1, 4096\n"
    "   system 215\n" // munmap
    "   ldp x19, x30, [sp], 16\n"
    "   ret\n"
    ".balign 8\n"
    ".Lten_milliseconds: .quad 0, 10000000\n"
    "STUB_END:\n"

    // These outlive the visit's page, so they reach it only through futex calls, which fail if it is gone. The
    // wait is bounded, for the fork may come from a library's constructor, which dlopen is waiting for.
    "BEFORE_FORK:\n"
    "   hint 34\n"
    "   mov x12, x30\n"
    "   mov w9, 0x10001000\n" // FUTEX_OP_ADD, 1
    "   bl .Lcount\n"
    "   mov x1, 128\n" // FUTEX_WAIT_PRIVATE
    "   mov x2, x11\n"
    "   adr x3, .Lmillisecond\n"
    "   mov x9, 2000\n"
    "1: add x0, x10, .Lloading-.Lpid\n"
    "   svc 0\n"
    "   cmn x0, 110\n"        // ETIMEDOUT
    "   ccmn x0, 4, 4, ne\n" // or EINTR
    "   b.ne 2f\n"
    "   subs x9, x9, 1\n"
    "   b.ne 1b\n"
    "2: ret x12\n"

    "AFTER_FORK:\n"
    "   hint 34\n"
    "   mov w9, 0xf000\n" // FUTEX_OP_ADD, -1
    "   movk w9, 0x10ff, lsl 16\n"
    ".Lcount:\n"      // leaves the pid in x11, the address of the visit's in x10, and futex's number in x8
    "   system 172\n" // getpid
    "   mov x11, x0\n"
    "   ldr x10, .Lpid_address\n"
    "   mov x0, x10\n"
    "   mov x1, 132\n" // FUTEX_CMP_REQUEUE_PRIVATE, of nobody: is this our page?
    "   mov x2, 0\n"
    "   mov x3, 0\n"
    "   add x4, x10, .Lforks-.Lpid\n"
    "   mov x5, x11\n"
    "   system 98\n" // futex
    "   cbnz x0, 1f\n"
    "   mov x0, x10\n"
    "   mov x1, 133\n" // FUTEX_WAKE_OP_PRIVATE
    "   mov x5, x9\n"
    "   svc 0\n"
    "1: ret\n"
    ".balign 8\n"
    ".Lmillisecond: .quad 0, 1000000\n"
    ".Lpid_address: .quad 0\n"
    "FORK_HANDLERS_END:\n"
    ".popsection\n");
// clang-format on

static bool get(int thread, long set, void *registers, size_t size)
{
    return !ptrace(PTRACE_GETREGSET, thread, (void *)set, &(struct iovec){registers, size});
}

static bool set_registers(int thread, struct user_regs_struct registers)
{
    return !ptrace(PTRACE_SETREGSET, thread, (void *)NT_PRSTATUS,
                   &(struct iovec){&registers, sizeof registers});
}

static uint32_t instruction_at(int thread, uint64_t address)
{
    return (uint32_t)ptrace(PTRACE_PEEKTEXT, thread, (void *)address, NULL);
}

bool machine_can_run_stub(void)
{
    return true;
}

// Before a stop, the kernel winds a call that it means to start again back to its instruction, and forgets
// the first argument of any other. So only the earlier sighting shows that the thread was in it.
bool machine_read(int thread, const struct system_call *earlier, struct stopped *stopped)
{
    struct user_regs_struct r;
    uint64_t thread_pointer = 0;
    if (!get(thread, NT_PRSTATUS, &r, sizeof r) ||
        !get(thread, NT_ARM_TLS, &thread_pointer, sizeof thread_pointer))
        return false;
    bool is_same = (long)r.regs[CALL_NUMBER] == earlier->number &&
                   !memcmp(r.regs + 1, earlier->arguments + 1, sizeof earlier->arguments - sizeof *r.regs);
    if (is_same && (long)r.regs[0] == -EINTR && instruction_at(thread, r.pc - INSTRUCTION) == SVC) {
        r.regs[0] = earlier->arguments[0];
        r.pc -= INSTRUCTION;
        set_registers(thread, r);
    }
    bool restarts = is_same && instruction_at(thread, r.pc) == SVC;
    *stopped = (struct stopped){r, r.pc, r.sp, thread_pointer, restarts ? earlier->number : -1, {0}};
    memcpy(stopped->arguments, r.regs, sizeof stopped->arguments);
    return true;
}

static bool is_call(uint32_t instruction)
{
    return instruction >> 26 == 0x25 || (instruction & 0xfffffc1f) == 0xd63f0000; // bl, blr
}

// The stub saves only the first 128 bits of each vector, as a system call does.
static bool has_wide_vectors(int thread, long set)
{
    struct {
        uint32_t size, most_size;
        uint16_t length, most_length, flags, unused;
    } header;
    return get(thread, set, &header, sizeof header) && header.flags & 1;
}

bool machine_can_divert(int thread, const struct stopped *stopped, bool is_in_libc)
{
    enum { CALLED_REGISTER = 5 };
    uint64_t shadow_stack[3] = {0};
    if (get(thread, REGISTERS_SHADOW_STACK, shadow_stack, sizeof shadow_stack) && shadow_stack[0] & 1)
        return false;
    if (stopped->call >= 0)
        return is_in_libc;
    uint32_t next = instruction_at(thread, stopped->instruction);
    bool is_free = next == 0xd65f03c0 || // ret
                   (is_call(next) && (next >> CALLED_REGISTER & 31) != RESUME_REGISTER) ||
                   is_call(instruction_at(thread, stopped->instruction - INSTRUCTION));
    return is_free && !has_wide_vectors(thread, REGISTERS_SVE) &&
           !has_wide_vectors(thread, REGISTERS_STREAMING_SVE);
}

// The kernel keeps what is left of a relative time-out, for restart_syscall.
static bool has_time_left(const struct stopped *stopped)
{
    const uint64_t *arguments = stopped->arguments;
    return stopped->call == SYS_nanosleep ||
           (stopped->call == SYS_clock_nanosleep && !(arguments[1] & TIMER_ABSTIME)) ||
           (stopped->call == SYS_futex && (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT && arguments[3]);
}

bool machine_divert(int thread, int memory, const struct stopped *stopped, uint64_t stub,
                    const struct visit *visit)
{
    struct user_regs_struct r = stopped->registers;
    if (has_time_left(stopped)) // as the kernel would have done
        r.regs[CALL_NUMBER] = SYS_restart_syscall;
    r.regs[RESUME_REGISTER] = r.pc;
    r.sp -= SPARE_STACK + sizeof *visit;
    r.pc = stub;
    return pwrite(memory, visit, sizeof *visit, (off_t)r.sp) == sizeof *visit && set_registers(thread, r);
}

void machine_set_argument(int thread, struct stopped *stopped, size_t index, uint64_t value)
{
    stopped->registers.regs[index] = value;
    set_registers(thread, stopped->registers);
}
