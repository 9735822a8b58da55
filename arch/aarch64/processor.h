#pragma once

#include <stdint.h>
#include <unistd.h>

#define ARCH_INLINE static inline __attribute__((always_inline))

// As libunwind spells them.
#define ARCH_NAME "aarch64"
#define ARCH_UNWIND_PC UNW_AARCH64_PC
#define ARCH_UNWIND_SP UNW_AARCH64_SP
#define ARCH_UNWIND_BP UNW_AARCH64_X29

// Whether the loader puts a function's address into the global offset table for that type of relocation.
#define ARCH_RELOCATION_FILLS_SLOT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#define ARCH_RELOCATION_FILLS_VARIABLE(type) ((type) == R_AARCH64_ABS64)

// 4, 16 or 64 KiB, as the kernel was built.
#define ARCH_PAGE getpagesize()

enum {
    ARCH_ADDRESS_BITS = 48,
    ARCH_LOCALS_BELOW = 4096, // other libraries' thread-local variables, from the tracer's
    ARCH_LOCALS_ABOVE = 32 * 1024,
    ARCH_DWARF_BP = 29,
    ARCH_BP_BELOW_CFA = 0,     // it varies
    ARCH_HAS_FRAME_RECORDS = 1 // every function that calls another keeps a frame pointer
};

static inline long arch_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

// The restorer of a raw rt_sigaction.
void arch_return_from_signal(void);

struct arch_registers {
    uintptr_t pc, sp, bp;
};

// Overwriting the link register makes the function save it first.
ARCH_INLINE struct arch_registers arch_registers_here(void)
{
    struct arch_registers here;
    __asm__ volatile("mov %2, x29\n\tmov %1, sp\n\tadr %0, ."
                     : "=r"(here.pc), "=r"(here.sp), "=r"(here.bp)
                     :
                     : "x30");
    return here;
}

// With pointer authentication, a saved return address has a signature in the bits that the kernel's addresses
// leave free. XPACLRI strips it, and does nothing on older processors.
ARCH_INLINE uintptr_t arch_return_address(uintptr_t saved)
{
    register uintptr_t link __asm__("x30") = saved;
    __asm__("hint #7" : "+r"(link));
    return link;
}

ARCH_INLINE void arch_pause(void)
{
    __asm__ volatile("isb");
}

// Only the optional atomic instructions could read by writing, and they cost more than the odd second fault.
ARCH_INLINE uint64_t arch_read_by_writing(const uint64_t *word)
{
    return __atomic_load_n(word, __ATOMIC_RELAXED);
}

// Stores 16 aligned bytes with one instruction, so that a kill leaves all of them old or all new.
ARCH_INLINE void arch_store_pair(void *place, uint64_t low, uint64_t high)
{
    __asm__ volatile("stp %0, %1, [%2]" : : "r"(low), "r"(high), "r"(place) : "memory");
}
