/* The child of a raw clone returns from `syscall` through whatever its new stack holds, and
 * sigreturn reads the caller's frame. So these calls must find the stack as the program left it. */
#include "preload/waits.h"

#include <sys/syscall.h>

_Static_assert(SYS_rt_sigreturn == 15 && SYS_clone == 56 && SYS_vfork == 58 && SYS_clone3 == 435,
               "the numbers below");

__asm__(".pushsection .text\n"
        ".globl syscall\n"
        ".type syscall, @function\n"
        "syscall:\n"
        "  .cfi_startproc\n"
        "  .irp number, 15, 56, 58, 435\n"
        "  cmp $\\number, %edi\n"
        "  je 1f\n"
        "  .endr\n"
        "  jmp waits_syscall\n"
        "1:.irp r,rdi,rsi,rdx,rcx,r8,r9,rax\n"
        "  push %\\r\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  .endr\n"
        "  call waits_next_syscall\n"
        "  mov %rax, %r11\n"
        "  .irp r,rax,r9,r8,rcx,rdx,rsi,rdi\n"
        "  pop %\\r\n"
        "  .cfi_adjust_cfa_offset -8\n"
        "  .endr\n"
        "  jmp *%r11\n"
        "  .cfi_endproc\n"
        ".size syscall, . - syscall\n"
        ".popsection");
