// Each hook saves the argument registers, calls torch_hook_enter, and jumps to the function that it returns. So no
// hook knows its function's signature or return type, and exceptions never meet one of our frames.
// None of the functions takes a floating-point argument.
#include "arch/aarch64/frame.inc"

    .text
    .type enter_and_jump, %function
enter_and_jump: // with the hook's struct torch_hook in x9
    .cfi_startproc
    enter 80
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    stp x6, x7, [sp, 64]
    str x8, [sp, 80] // the address of a result that is an object
    mov x0, x9
    add x1, sp, 16
    bl torch_hook_enter
    mov x16, x0
    ldp x0, x1, [sp, 16]
    ldp x2, x3, [sp, 32]
    ldp x4, x5, [sp, 48]
    ldp x6, x7, [sp, 64]
    ldr x8, [sp, 80]
    leave 80
    br x16
    .cfi_endproc
    .size enter_and_jump, . - enter_and_jump

// See preload/torch/reads.h.
    .globl operator_entry
    .hidden operator_entry
    .type operator_entry, %function
operator_entry:
    .cfi_startproc
    mov x1, x0
    mov x0, x8
    b reads_on_operator
    .cfi_endproc
    .size operator_entry, . - operator_entry

.macro hook handler, name
    .section .rodata
.Lname_\name:
    .asciz "\name"
    .data
    .balign 8
.Lhook_\name:
    .quad 0, \handler, .Lname_\name
    .text
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
    adrp x9, .Lhook_\name
    add x9, x9, :lo12:.Lhook_\name
    b enter_and_jump
    .cfi_endproc
    .size \name, . - \name
.endm

#define HOOK(handler, name) hook torch_##handler, name
#include "preload/torch/hooks.def"

    .section .note.GNU-stack, "", %progbits
