// What differs between processors. Each folder here has the same files:
//
//   processor.h    instructions and numbers, for the recorder and the analyzer
//   *.S            the recorder's entries that must keep every argument register, and call_on_stack
//   injection.c    the analyzer's live/machine.h
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/processor.h"
#elif defined(__aarch64__)
#include "arch/aarch64/processor.h"
#else
#error "leaktrace supports Linux on x86-64 and aarch64 only"
#endif
