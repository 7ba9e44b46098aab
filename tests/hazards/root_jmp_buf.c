/* The only pointers are in the callee-saved registers recorded in jmp_bufs.
 * (%rbp is left out: glibc encrypts it.) */
#include "hazard.h"
#include <setjmp.h>

enum { REGISTERS = 5 };
static jmp_buf buffers[100];
static int depth;

/* Moves the slots into registers, calls setjmp, clears the registers and calls `next`.
 * When `next` longjmps back, moves the restored registers into the slots and returns. */
void keep_in_jmp_buf(jmp_buf buffer, slot *slots, void (*next)(void));
__asm__(".pushsection .text\n"
        "keep_in_jmp_buf:\n"
        "    .irp r,rbx,r12,r13,r14,r15,rsi,rdx; push %\\r; .endr\n"
        "    .irp r,rbx,r12,r13,r14,r15; mov (%rsi), %\\r; movq $0, (%rsi); add $8, %rsi; .endr\n"
        "    call _setjmp@PLT\n"
        "    test %eax, %eax\n"
        "    jnz 1f\n"
        "    .irp r,rbx,r12,r13,r14,r15; xor %\\r, %\\r; .endr\n"
        "    call *(%rsp)\n"
        "1:  pop %rdx\n"
        "    pop %rsi\n"
        "    .irp r,rbx,r12,r13,r14,r15; mov %\\r, (%rsi); add $8, %rsi; .endr\n"
        "    .irp r,r15,r14,r13,r12,rbx; pop %\\r; .endr\n"
        "    ret\n"
        ".popsection");

static void descend(void)
{
    if (depth < COUNT(buffers)) {
        slot local[REGISTERS];
        victims_make(local, REGISTERS);
        scrub();
        keep_in_jmp_buf(buffers[depth++], local, descend);
        victims_check(local, REGISTERS);
    } else {
        leak_hard(BLOCK);
    }
    if (depth > 0)
        longjmp(buffers[--depth], 1);
}

int main(void)
{
    warm_up(BLOCK);
    descend();
    return verdict();
}
