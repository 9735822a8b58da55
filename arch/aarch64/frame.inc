// For the entries in assembly: a frame with `room` bytes at sp + 16.
.macro enter room
    stp x29, x30, [sp, -(16 + \room)]!
    .cfi_def_cfa_offset 16 + \room
    .cfi_offset x29, -(16 + \room)
    .cfi_offset x30, -(8 + \room)
    mov x29, sp
.endm

.macro leave room
    ldp x29, x30, [sp], 16 + \room
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
.endm
