/* glibc encrypts the frame and stack pointers in a jmp_buf, yet either may be the only pointer to
 * a block, such as a coroutine's stack. These wrappers leave plain copies beside them, so that no
 * scan has to look for the encrypted form.
 *
 * The copies go to bytes 80 and 96. In a jmp_buf those are parts of the signal mask that the
 * kernel does not use. They also lie within the shorter buffer of pthread_cleanup_push, which
 * fills them, if at all, after the call. */
#include "preload/next.h"

#include <pthread.h>

_Static_assert(sizeof(__pthread_unwind_buf_t) >= 96 + 8, "the copies must fit");

void setjmp_resolve(void);
void *setjmp_next;

void setjmp_resolve(void)
{
    next_find("__sigsetjmp", &setjmp_next);
}

__asm__(".pushsection .text\n"
        ".irp name, setjmp, _setjmp, __sigsetjmp\n"
        ".globl \\name\n"
        ".type \\name, @function\n"
        ".endr\n"
        ".cfi_startproc\n"
        "setjmp:\n"
        "    mov $1, %esi\n"
        "    jmp 1f\n"
        "_setjmp:\n"
        "    xor %esi, %esi\n"
        "__sigsetjmp:\n"
        "1:  mov %rsp, 80(%rdi)\n"
        "    mov %rbp, 96(%rdi)\n"
        "    mov escape_last_setjmp@gottpoff(%rip), %rax\n" /* see scan/stop/escape.h */
        "    mov %rsp, %rcx\n"
        "    neg %rcx\n"
        "    mov %rcx, %fs:(%rax)\n"
        "    mov setjmp_next(%rip), %rax\n"
        "    test %rax, %rax\n"
        "    jz 2f\n"
        "    jmp *%rax\n"
        "2:  sub $24, %rsp\n"
        "    .cfi_adjust_cfa_offset 24\n"
        "    mov %rdi, (%rsp)\n"
        "    mov %rsi, 8(%rsp)\n"
        "    call setjmp_resolve\n"
        "    mov (%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    add $24, %rsp\n"
        "    .cfi_adjust_cfa_offset -24\n"
        "    jmp 1b\n"
        ".cfi_endproc\n"
        ".popsection");
