// Reads this process's memory through the kernel, so that a wrong address cannot fault.
#pragma once

#include "preload/core/sys.h"

#include <string.h>

// Negative if that failed, and all then reads as zero.
static inline int peek_open(void)
{
    return sys_open("/proc/self/mem", O_RDONLY);
}

// What cannot be read is zero.
static inline void peek(int memory, uintptr_t address, void *bytes, size_t size)
{
    memset(bytes, 0, size);
    if (address >= SMALL_PAGE)
        SYS(SYS_pread64, memory, bytes, size, address);
}

static inline uintptr_t word_at(int memory, uintptr_t address)
{
    uintptr_t word = 0;
    peek(memory, address, &word, sizeof word);
    return word;
}
