// Each hook saves the argument registers, calls torch_hook_enter, and jumps to the function that it returns. So no
// hook knows its function's signature or return type, and exceptions never meet one of our frames.
// None of the functions takes a floating-point argument.
    .text
    .type enter_and_jump, @function
enter_and_jump: // with the hook's struct torch_hook in %r11
    .cfi_startproc
    sub $56, %rsp
    .cfi_adjust_cfa_offset 56
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    mov %r11, %rdi
    mov %rsp, %rsi
    call torch_hook_enter
    mov 0(%rsp), %rdi
    mov 8(%rsp), %rsi
    mov 16(%rsp), %rdx
    mov 24(%rsp), %rcx
    mov 32(%rsp), %r8
    mov 40(%rsp), %r9
    add $56, %rsp
    .cfi_adjust_cfa_offset -56
    jmp *%rax
    .cfi_endproc
    .size enter_and_jump, . - enter_and_jump

// See preload/torch/reads.h.
    .globl operator_entry
    .hidden operator_entry
    .type operator_entry, @function
operator_entry:
    .cfi_startproc
    endbr64
    jmp reads_on_operator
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
    .type \name, @function
\name:
    .cfi_startproc
    lea .Lhook_\name(%rip), %r11
    jmp enter_and_jump
    .cfi_endproc
    .size \name, . - \name
.endm

#define HOOK(handler, name) hook torch_##handler, name
#include "preload/torch/hooks.def"

    .section .note.GNU-stack, "", @progbits
