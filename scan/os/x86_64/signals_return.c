#include "scan/os/signals.h"
#include "scan/os/x86_64/signal_frame.h"

__asm__(".pushsection .text\n" SIGNAL_FRAME_STARTPROC ".globl signals_return\n"
        ".hidden signals_return\n"
        ".type signals_return, @function\n"
        "signals_return:\n"
        "  movq $15, %rax\n" /* Some unwinders know a signal frame by exactly these bytes. */
        "  syscall\n"
        "  .cfi_endproc\n"
        ".size signals_return, . - signals_return\n"
        ".popsection");
