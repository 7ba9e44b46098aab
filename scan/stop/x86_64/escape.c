#include "scan/stop/escape.h"

#include "base/range.h"

/* Words of glibc's jmp_buf, and where the thread descriptor has the key that encrypts them. */
enum { BUFFER_SP = 6, BUFFER_PC = 7, KEY_OFFSET = 0x30, KEY_ROTATION = 17 };

enum { TRAP_FLAG = 1 << 8, RESUME_FLAG = 1 << 16, TRAP_PAGE_FAULT = 14 };

static uintptr_t decrypt(long word)
{
    uintptr_t key = *(const uintptr_t *)((char *)__builtin_thread_pointer() + KEY_OFFSET);
    return ((uintptr_t)word >> KEY_ROTATION | (uintptr_t)word << (64 - KEY_ROTATION)) ^ key;
}

struct landing escape_landing_of_buffer(const jmp_buf buffer)
{
    return (struct landing){decrypt(buffer->__jmpbuf[BUFFER_PC]),
                            decrypt(buffer->__jmpbuf[BUFFER_SP])};
}

struct landing escape_landing_of_context(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return (struct landing){(uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP]};
}

/* Without a shadow stack, the instruction does nothing. */
static bool has_shadow_stack(void)
{
    uintptr_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer;
}

/* A frame describes the thread's last fault, which need not be the cause of this signal. If it is,
 * the instruction is yet to complete, and has its operand's address near some register. */
static bool has_faulted(const greg_t *registers)
{
    if (registers[REG_TRAPNO] != TRAP_PAGE_FAULT || !(registers[REG_EFL] & RESUME_FLAG))
        return false;
    uintptr_t address = (uintptr_t)registers[REG_CR2];
    for (int index = 0; index <= REG_RSP; index++)
        if ((uintptr_t)registers[index] - address + PAGE_BYTES < 2 * PAGE_BYTES)
            return true;
    return false;
}

bool escape_can_resume(const ucontext_t *context)
{
    return !has_faulted(context->uc_mcontext.gregs) && !has_shadow_stack();
}

void escape_resume(ucontext_t *context)
{
    struct _libc_fpstate *modes = context->uc_mcontext.fpregs;
    __asm__ volatile("fnstcw %0; stmxcsr %1" : "=m"(modes->cwd), "=m"(modes->mxcsr));
    /* A jump would have ended single-stepping too. */
    context->uc_mcontext.gregs[REG_EFL] &= ~(greg_t)TRAP_FLAG;
    __asm__ volatile("mov %0, %%rsp; jmp signals_return" : : "r"(context) : "memory");
    __builtin_unreachable();
}
