// dlsym takes the scope of RTLD_NEXT and RTLD_DEFAULT from its return address, so it has to be reached by a
// jump, with the program's return address on top of the stack. C cannot promise that.
    .text
    .globl dlsym
    .type dlsym, @function
dlsym:
    .cfi_startproc
    endbr64
    subq $24, %rsp
    .cfi_adjust_cfa_offset 24
    movq %rdi, 0(%rsp)
    movq %rsi, 8(%rsp)
    movq 24(%rsp), %rdx
    call dlsym_route // returns a struct route in %rax and %rdx
    movq 0(%rsp), %rdi
    movq 8(%rsp), %rsi
    addq $24, %rsp
    .cfi_adjust_cfa_offset -24
    testq %rdx, %rdx
    jz .Lanswered
    jmp *%rdx
.Lanswered:
    ret
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", @progbits
