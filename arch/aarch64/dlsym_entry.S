// dlsym takes the scope of RTLD_NEXT and RTLD_DEFAULT from its return address, so it has to be reached by a
// jump, with the program's return address in the link register. C cannot promise that.
#include "arch/aarch64/frame.inc"

    .text
    .globl dlsym
    .type dlsym, %function
dlsym:
    .cfi_startproc
    enter 16
    stp x0, x1, [sp, 16]
    mov x2, x30
    bl dlsym_route // returns a struct route in x0 and x1
    mov x16, x1
    cbz x16, 1f
    ldp x0, x1, [sp, 16]
1:  leave 16
    cbz x16, 2f
    br x16 // a guarded function may be jumped to only through x16 or x17
2:  ret
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", %progbits
