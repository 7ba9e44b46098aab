/* Assembly that opens the unwind information of a restorer: the caller's registers lie in the
 * ucontext at the stack pointer. */
#pragma once

/* Each register is DW_CFA_expression(register, DW_OP_breg7 + offset), with a two-byte offset. They
 * are listed by DWARF number, in the ucontext's order. */
#define SIGNAL_FRAME_STARTPROC                                                                     \
    "  .cfi_startproc simple\n"                                                                    \
    "  .cfi_signal_frame\n"                                                                        \
    "  .cfi_escape 0x0f, 4, 0x77, 0xa0, 1, 0x06\n" /* the frame's address is the saved rsp */      \
    "  .set .Lsaved_at, 40\n"                                                                      \
    "  .irp register, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16\n"                  \
    "  .cfi_escape 0x10, \\register, 3, 0x77, .Lsaved_at&127|128, .Lsaved_at>>7\n"                 \
    "  .set .Lsaved_at, .Lsaved_at + 8\n"                                                          \
    "  .endr\n"                                                                                    \
    "  nop\n" /* An unwinder looks up the byte before a return address. */
