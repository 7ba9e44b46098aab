/* The x86-64 side of scan/modules/abi.h. */
#pragma once

#include <elf.h>

#define ABI_MACHINE EM_X86_64

enum {
    /* A function may keep data this far below the stack pointer. */
    ABI_RED_ZONE_BYTES = 128,
    /* glibc's thread descriptor, at the thread pointer, is at least this long and aligned so. */
    ABI_DESCRIPTOR_BYTES = 2048,
    ABI_DESCRIPTOR_ALIGNMENT = 64,
    ABI_DESCRIPTOR_TID_OFFSET = 0x2d0,
    ABI_START_BYTES = 64, /* _start is shorter */
};

/* What follows the call of a thread's function in glibc's clone and clone3: exit(%rax). */
#define ABI_THREAD_EXIT_CODE "\x48\x89\xc7\xb8\x3c\x00\x00\x00\x0f\x05"

/* Where a signal handler returns to: rt_sigreturn(). */
#define ABI_SIGNAL_RETURN_CODE "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"

static inline uintptr_t abi_stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

/* Where the register with this DWARF number is saved, or 0. */
static inline uintptr_t abi_register_address(const ucontext_t *context, int number)
{
    static const unsigned char slots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                          REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                          REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return (unsigned)number < sizeof slots ? (uintptr_t)&context->uc_mcontext.gregs[slots[number]]
                                           : 0;
}
