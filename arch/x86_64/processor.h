#pragma once

#include <stdint.h>

#define ARCH_INLINE static inline __attribute__((always_inline))

// As libunwind spells them.
#define ARCH_NAME "x86_64"
#define ARCH_UNWIND_PC UNW_X86_64_RIP
#define ARCH_UNWIND_SP UNW_X86_64_RSP
#define ARCH_UNWIND_BP UNW_X86_64_RBP

// Whether the loader puts a function's address into the global offset table for that type of relocation.
#define ARCH_RELOCATION_FILLS_SLOT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#define ARCH_RELOCATION_FILLS_VARIABLE(type) ((type) == R_X86_64_64)

enum {
    ARCH_PAGE = 4096,
    ARCH_ADDRESS_BITS = 47,
    ARCH_LOCALS_BELOW = 32 * 1024, // other libraries' thread-local variables, from the tracer's
    ARCH_LOCALS_ABOVE = 4096,
    ARCH_DWARF_BP = 6,
    ARCH_BP_BELOW_CFA = 16,    // in a function that has a frame pointer
    ARCH_HAS_FRAME_RECORDS = 0 // which few have
};

static inline long arch_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

// The restorer of a raw rt_sigaction.
void arch_return_from_signal(void);

struct arch_registers {
    uintptr_t pc, sp, bp;
};

ARCH_INLINE struct arch_registers arch_registers_here(void)
{
    struct arch_registers here;
    __asm__ volatile("mov %%rbp, %2\n\tmov %%rsp, %1\n\tlea 0(%%rip), %0"
                     : "=r"(here.pc), "=r"(here.sp), "=r"(here.bp));
    return here;
}

ARCH_INLINE uintptr_t arch_return_address(uintptr_t saved)
{
    return saved;
}

ARCH_INLINE void arch_pause(void)
{
    __builtin_ia32_pause();
}

// Not atomic. A fresh page that is read before it is written faults twice.
// NOLINTNEXTLINE(readability-non-const-parameter): the instruction writes it
ARCH_INLINE uint64_t arch_read_by_writing(uint64_t *word)
{
    uint64_t old = 0;
    __asm__ volatile("xaddq %0, %1" : "+r"(old), "+m"(*word));
    return old;
}

// Stores 16 aligned bytes with one instruction, so that a kill leaves all of them old or all new.
ARCH_INLINE void arch_store_pair(void *place, uint64_t low, uint64_t high)
{
    typedef uint64_t pair __attribute__((vector_size(16), may_alias));
    *(volatile pair *)place = (pair){low, high};
}
