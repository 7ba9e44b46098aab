/* The only pointers are frame pointers, which glibc encrypts, in jmp_bufs inside a malloc block. */
#include "hazard.h"
#include <setjmp.h>

static jmp_buf *buffers;
static int depth;

/* Moves the slot into %rbp, calls setjmp, clears %rbp and calls `next`. When `next` longjmps back,
 * moves %rbp into the slot and returns. */
void keep_as_frame(jmp_buf buffer, slot *place, void (*next)(void));
__asm__(".pushsection .text\n"
        "keep_as_frame:\n"
        "    .irp r,rbp,rsi,rdx; push %\\r; .endr\n"
        "    mov (%rsi), %rbp\n"
        "    movq $0, (%rsi)\n"
        "    call _setjmp@PLT\n"
        "    test %eax, %eax\n"
        "    jnz 1f\n"
        "    xor %ebp, %ebp\n"
        "    call *(%rsp)\n"
        "1:  pop %rdx\n"
        "    pop %rsi\n"
        "    mov %rbp, (%rsi)\n"
        "    pop %rbp\n"
        "    ret\n"
        ".popsection");

static void descend(void)
{
    if (depth < FEW) {
        slot local;
        victims_make(&local, 1);
        scrub();
        keep_as_frame(buffers[depth++], &local, descend);
        victims_check(&local, 1);
    } else {
        leak_hard(BLOCK);
    }
    if (depth > 0)
        longjmp(buffers[--depth], 1);
}

int main(void)
{
    warm_up(BLOCK);
    buffers = calloc(FEW, sizeof *buffers);
    descend();
    return verdict();
}
