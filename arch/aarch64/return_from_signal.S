    .text
    .globl arch_return_from_signal
    .hidden arch_return_from_signal
    .type arch_return_from_signal, %function
arch_return_from_signal:
    mov x8, 139 // rt_sigreturn
    svc 0
    .size arch_return_from_signal, . - arch_return_from_signal

    .section .note.GNU-stack, "", %progbits
