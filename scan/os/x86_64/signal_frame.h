/* The frame that the kernel builds for a signal handler. */
#pragma once

#include "base/range.h"

#include <signal.h>
#include <ucontext.h>

/* Where the floating-point and vector registers are saved; empty if they are not. The kernel
 * describes an xsave area in the last bytes of the legacy one that starts it. */
static inline struct range signal_frame_vectors(const ucontext_t *context)
{
    const struct _libc_fpstate *legacy = context->uc_mcontext.fpregs;
    if (!legacy)
        return (struct range){0, 0};
    const struct _fpx_sw_bytes *layout = (const struct _fpx_sw_bytes *)(legacy + 1) - 1;
    size_t bytes = layout->magic1 == FP_XSTATE_MAGIC1 ? layout->xstate_size : sizeof *legacy;
    return (struct range){(uintptr_t)legacy, (uintptr_t)legacy + bytes};
}

/* Opens the unwind information of a restorer, whose caller's registers lie in the ucontext at the
 * stack pointer. Each is DW_CFA_expression(register, DW_OP_breg7 + offset), with a two-byte offset.
 * They are listed by DWARF number, in the ucontext's order. */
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
