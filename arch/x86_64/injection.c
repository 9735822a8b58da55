#include "analyzer/live/machine.h"

#include "analyzer/live/visit_fields.h"

#include <cpuid.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

// What the kernel leaves in %rax of a call that it means to start again.
enum { RESTART_SYS = 512, RESTART_NO_INTR = 513, RESTART_NO_HANDLER = 514, RESTART_BLOCK = 516 };
enum { SYSCALL_LENGTH = 2 };

// On entry the stack has the visit, then the address to go on at, then the red zone. The stub needs nothing
// more from the tool, which may be gone.
// clang-format off
__asm__(
    ".pushsection .rodata\n"
    ".globl STUB_START, STUB_END, BEFORE_FORK, AFTER_FORK, FORK_HANDLERS_END\n"
    "STUB_START:\n"
    "   pushfq\n"
    "   .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, rbp, r12\n"
    "   push %\\register\n"
    "   .endr\n"
    "   mov %rsp, %rbp\n"
    "   lea 104(%rsp), %rbx\n"
    "   cld\n"
    "   sub $4096, %rsp\n"
    "   and $-64, %rsp\n"
    "   lea 512(%rsp), %rdi\n" // xrstor wants a clean header
    "   xor %eax, %eax\n"
    "   mov $8, %ecx\n"
    "   rep stosq\n"
    "   mov $0xe7, %eax\n" // x87, SSE, AVX and AVX-512
    "   xor %edx, %edx\n"
    "   xsave64 (%rsp)\n"
    "   lea .Lblocked_signals(%rbx), %rsi\n" // the new thread inherits this mask
    "   lea .Lscratch(%rbx), %rdx\n"
    "   call .Lset_mask\n"
    "   call *.Lerrno_location(%rbx)\n"
    "   mov %rax, %r12\n"
    "   mov (%rax), %eax\n"
    "   mov %eax, .Lscratch+8(%rbx)\n"
    "   mov .Lpage(%rbx), %rdi\n"
    "   mov $4096, %esi\n"
    "   mov $3, %edx\n"          // PROT_READ | PROT_WRITE
    "   mov $0x100022, %r10d\n"  // MAP_FIXED_NOREPLACE | MAP_ANONYMOUS | MAP_PRIVATE
    "   or $-1, %r8\n"
    "   xor %r9d, %r9d\n"
    "   mov $9, %eax\n"          // mmap
    "   syscall\n"
    "   cmp %rax, %rdi\n"
    "   jne 1f\n"
    "   mov %rbx, %rsi\n"
    "   mov $2256, %ecx\n"
    "   rep movsb\n"
    "   lea .Lscratch+16(%rbx), %rdi\n"
    "   xor %esi, %esi\n"
    "   lea .Lvisit(%rip), %rdx\n"
    "   mov %rax, %rcx\n"
    "   call *.Lpthread_create(%rbx)\n"
    "   test %eax, %eax\n"
    "   jz 1f\n"
    "   mov .Lpage(%rbx), %rdi\n"
    "   mov %eax, .Lstart_error(%rdi)\n"
    "1: mov .Lscratch+8(%rbx), %eax\n"
    "   mov %eax, (%r12)\n"
    "   lea .Lscratch(%rbx), %rsi\n"
    "   xor %edx, %edx\n"
    "   call .Lset_mask\n"
    "   mov $0xe7, %eax\n"
    "   xrstor64 (%rsp)\n"
    "   mov %rbp, %rsp\n"
    "   .irp register, r12, rbp, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n"
    "   pop %\\register\n"
    "   .endr\n"
    "   popfq\n"
    "   lea 2256(%rsp), %rsp\n"
    "   ret $128\n"

    ".Lset_mask:\n"
    "   mov $2, %edi\n"  // SIG_SETMASK
    "   mov $8, %r10d\n"
    "   mov $14, %eax\n" // rt_sigprocmask
    "   syscall\n"
    "   ret\n"

    ".Lvisit:\n"
    "   endbr64\n"
    "   push %rbx\n"
    "   mov %rdi, %rbx\n"
    "   call *.Lpthread_self(%rbx)\n"
    "   mov %rax, %rdi\n"
    "   call *.Lpthread_detach(%rbx)\n"
    "   mov .Lentry(%rbx), %rax\n"
    "   test %rax, %rax\n"
    "   jnz 1f\n"
    "   mov .Lbefore_fork(%rbx), %rdi\n"
    "   mov .Lafter_fork(%rbx), %rsi\n"
    "   xor %edx, %edx\n"
    "   xor %ecx, %ecx\n"
    "   call *.Lregister_atfork(%rbx)\n"
    "   push $10000000\n" // 10 ms for a fork that is among its other handlers, and so will not run these
    "   push $0\n"
    "   mov %rsp, %rdi\n"
    "   xor %esi, %esi\n"
    "   mov $35, %eax\n" // nanosleep
    "   syscall\n"
    "   add $16, %rsp\n"
    "   lea .Llibrary(%rbx), %rdi\n"
    "   mov $2, %esi\n" // RTLD_NOW
    "   call *.Ldlopen(%rbx)\n"
    "   test %rax, %rax\n"
    "   jz 2f\n"
    "   mov %rax, %rdi\n"
    "   lea .Lentry_name(%rbx), %rsi\n"
    "   call *.Ldlsym(%rbx)\n"
    "   test %rax, %rax\n"
    "   jnz 1f\n"
    "2: mov .Ldlerror(%rbx), %rax\n"
    "1: movl $0, .Lloading(%rbx)\n"
    "   mov %rbx, %rdi\n"
    "   call *%rax\n"
    "   mov %rax, .Lfailure(%rbx)\n"
    "   test %rax, %rax\n"
    "   jz 1f\n"
    "   lea .Llinger(%rbx), %rdi\n"
    "   xor %esi, %esi\n"
    "   mov $35, %eax\n" // nanosleep
    "   syscall\n"
    "1: mov %rbx, %rdi\n"
    "   mov $4096, %esi\n"
    "   mov $11, %eax\n" // munmap
    "   syscall\n"
    "   pop %rbx\n"
    "   ret\n"
    "STUB_END:\n"

    // These outlive the visit's page, so they reach it only through futex calls, which fail if it is gone. The
    // wait is bounded, for the fork may come from a library's constructor, which dlopen is waiting for.
    "BEFORE_FORK:\n"
    "   endbr64\n"
    "   mov $0x10001000, %edx\n" // FUTEX_OP_ADD, 1
    "   call .Lcount\n"
    "   add $.Lloading-.Lpid, %rdi\n"
    "   mov $128, %esi\n" // FUTEX_WAIT_PRIVATE
    "   lea .Lmillisecond(%rip), %r10\n"
    "   mov $2000, %r8d\n"
    "1: call .Lfutex\n"
    "   cmp $-110, %eax\n" // ETIMEDOUT
    "   je 2f\n"
    "   cmp $-4, %eax\n" // EINTR
    "   jne 3f\n"
    "2: dec %r8d\n"
    "   jnz 1b\n"
    "3: ret\n"

    "AFTER_FORK:\n"
    "   endbr64\n"
    "   mov $0x10fff000, %edx\n" // FUTEX_OP_ADD, -1
    ".Lcount:\n"                 // leaves the pid in %edx, and the address of the visit's in %rdi
    "   mov $39, %eax\n"         // getpid
    "   syscall\n"
    "   push %rax\n"
    "   push %rdx\n"
    "   mov .Lpid_address(%rip), %rdi\n"
    "   mov $132, %esi\n" // FUTEX_CMP_REQUEUE_PRIVATE, of nobody: is this our page?
    "   xor %edx, %edx\n"
    "   xor %r10d, %r10d\n"
    "   lea .Lforks-.Lpid(%rdi), %r8\n"
    "   mov %eax, %r9d\n"
    "   call .Lfutex\n"
    "   pop %r9\n"
    "   test %eax, %eax\n"
    "   jnz 1f\n"
    "   mov $133, %esi\n" // FUTEX_WAKE_OP_PRIVATE
    "   call .Lfutex\n"
    "1: pop %rdx\n"
    "   ret\n"

    ".Lfutex:\n"
    "   mov $202, %eax\n"
    "   syscall\n"
    "   ret\n"
    ".Lmillisecond: .quad 0, 1000000\n"
    ".Lpid_address: .quad 0\n"
    "FORK_HANDLERS_END:\n"
    ".popsection\n");
// clang-format on

bool machine_can_run_stub(void)
{
    unsigned leaf[4] = {0};
    return __get_cpuid(1, &leaf[0], &leaf[1], &leaf[2], &leaf[3]) && leaf[2] & bit_OSXSAVE;
}

bool machine_read(int thread, const struct system_call *earlier, struct stopped *stopped)
{
    (void)earlier;
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &r))
        return false;
    long call = (long)r.orig_rax;
    // If a signal's handler does run meanwhile, the kernel turns this back into EINTR. A descriptor is closed
    // whatever close returns.
    if (call >= 0 && call != SYS_close && (long)r.rax == -EINTR) {
        r.rax = (uint64_t)-RESTART_NO_HANDLER;
        ptrace(PTRACE_SETREGS, thread, NULL, &r);
    }
    long error = -(long)r.rax;
    bool restarts =
        call >= 0 && ((error >= RESTART_SYS && error <= RESTART_NO_HANDLER) || error == RESTART_BLOCK);
    *stopped = (struct stopped){
        r, r.rip, r.rsp, r.fs_base, restarts ? call : -1, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
    return true;
}

bool machine_can_divert(int thread, const struct stopped *stopped, bool is_in_libc)
{
    (void)thread, (void)stopped, (void)is_in_libc;
    return true;
}

bool machine_divert(int thread, int memory, const struct stopped *stopped, uint64_t stub,
                    const struct visit *visit)
{
    struct user_regs_struct r = stopped->registers;
    struct {
        struct visit visit;
        uint64_t resume_at;
    } frame = {*visit, r.rip};
    if (stopped->call >= 0) { // as the kernel would have done
        r.rax = (long)r.rax == -RESTART_BLOCK ? SYS_restart_syscall : r.orig_rax;
        frame.resume_at -= SYSCALL_LENGTH;
    }
    r.orig_rax = (uint64_t)-1;
    r.rsp -= SPARE_STACK + sizeof frame;
    r.rip = stub;
    return pwrite(memory, &frame, sizeof frame, (off_t)r.rsp) == sizeof frame &&
           !ptrace(PTRACE_SETREGS, thread, NULL, &r);
}

void machine_set_argument(int thread, struct stopped *stopped, size_t index, uint64_t value)
{
    struct user_regs_struct *r = &stopped->registers;
    unsigned long long *arguments[SYSCALL_ARGUMENTS] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};
    *arguments[index] = value;
    ptrace(PTRACE_SETREGS, thread, NULL, r);
}
