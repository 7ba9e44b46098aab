/* Where the program's signal handlers return to. */
#include "scan/os/x86_64/signal_frame.h"
#include "scan/stop/resume/call.h"

_Static_assert(CALL_RESTARTING == 1 && CALL_CANCELLING == 2, "the numbers below");

__asm__(".pushsection .text\n" SIGNAL_FRAME_STARTPROC
        ".irp name, call_return_interrupting, call_return_restarting, call_return_cancelling\n"
        ".globl \\name\n"
        ".hidden \\name\n"
        ".type \\name, @function\n"
        ".endr\n"
        "call_return_interrupting:\n"
        "  xor %esi, %esi\n"
        "  jmp 1f\n"
        "call_return_cancelling:\n"
        "  mov $2, %esi\n"
        "  jmp 1f\n"
        "call_return_restarting:\n"
        "  mov $1, %esi\n"
        "1:mov %rsp, %rdi\n"
        "  call call_note_handler\n"
        "  jmp signals_return\n"
        "  .cfi_endproc\n"
        ".popsection");
