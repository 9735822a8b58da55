// The code of the wrappers in wrappers.c: entry N stores the argument registers and calls wrapper_run(N, them).
#include "arch/aarch64/frame.inc"
#include "preload/cuda/wrappers.h"

    .text
    .globl wrapper_entries
    .hidden wrapper_entries
    .type wrapper_entries, %function
    .balign WRAPPER_BYTES
wrapper_entries:
    .cfi_startproc
    .set .Lindex, 0
    .rept WRAPPER_COUNT
    mov w9, .Lindex
    b .Lrun
    .balign WRAPPER_BYTES
    .set .Lindex, .Lindex + 1
    .endr
.Lrun:
    enter 48
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    mov w0, w9
    add x1, sp, 16
    bl wrapper_run
    leave 48
    ret
    .cfi_endproc
    .size wrapper_entries, . - wrapper_entries

    .section .note.GNU-stack, "", %progbits
