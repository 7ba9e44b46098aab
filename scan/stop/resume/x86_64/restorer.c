/* Where signal handlers return to. */
#include "scan/stop/resume/call.h"

/* Unwinders need to be told that the caller's registers lie in the ucontext at the stack pointer.
 * saved_at emits DW_CFA_expression(register, DW_OP_breg7 + offset), with a two-byte offset. */
__asm__(".macro saved_at register, index\n"
        "  .cfi_escape 0x10, \\register, 3, 0x77, (40+8*\\index)&127|128, (40+8*\\index)>>7\n"
        ".endm\n"
        ".pushsection .text\n"
        "  .cfi_startproc simple\n"
        "  .cfi_signal_frame\n"
        "  .cfi_escape 0x0f, 4, 0x77, 0xa0, 1, 0x06\n" /* the frame's address is the saved rsp */
        "  saved_at 8, 0; saved_at 9, 1; saved_at 10, 2; saved_at 11, 3\n"
        "  saved_at 12, 4; saved_at 13, 5; saved_at 14, 6; saved_at 15, 7\n"
        "  saved_at 5, 8; saved_at 4, 9; saved_at 6, 10; saved_at 3, 11\n"
        "  saved_at 1, 12; saved_at 0, 13; saved_at 2, 14; saved_at 7, 15; saved_at 16, 16\n"
        "  nop\n" /* An unwinder looks up the byte before a return address. */
        ".irp name, call_return_interrupting, call_return_restarting, signals_return\n"
        ".globl \\name\n"
        ".hidden \\name\n"
        ".type \\name, @function\n"
        ".endr\n"
        "call_return_interrupting:\n"
        "  xor %esi, %esi\n"
        "  jmp 1f\n"
        "call_return_restarting:\n"
        "  mov $1, %esi\n"
        "1:mov %rsp, %rdi\n"
        "  call call_note_handler\n"
        "signals_return:\n"
        "  movq $15, %rax\n" /* Some unwinders know a signal frame by exactly these bytes. */
        "  syscall\n"
        "  .cfi_endproc\n"
        ".size signals_return, . - signals_return\n"
        ".popsection");
