#include "scan/stop/context.h"

#include "base/sys.h"
#include "base/valgrind.h"
#include "scan/os/x86_64/signal_frame.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <sys/auxv.h>
#include <sys/platform/x86.h>

/* Fills `registers` as a signal frame would, with the state at this call's return. */
void context_switch(greg_t *registers, void *stack_end, void (*work)(void *), void *argument);
void context_clear_narrow(void);

_Static_assert(REG_R12 == 4 && REG_RBP == 10 && REG_RBX == 11 && REG_RSP == 15 && REG_RIP == 16,
               "the offsets below");

__asm__(".pushsection .text\n"
        ".globl context_switch\n"
        ".hidden context_switch\n"
        ".type context_switch, @function\n"
        "context_switch:\n"
        "  .cfi_startproc\n"
        "  mov %r12, 4*8(%rdi)\n"
        "  mov %r13, 5*8(%rdi)\n"
        "  mov %r14, 6*8(%rdi)\n"
        "  mov %r15, 7*8(%rdi)\n"
        "  mov %rbp, 10*8(%rdi)\n"
        "  mov %rbx, 11*8(%rdi)\n"
        "  lea 8(%rsp), %rax\n"
        "  mov %rax, 15*8(%rdi)\n"
        "  mov (%rsp), %rax\n"
        "  mov %rax, 16*8(%rdi)\n"
        "  push %rbp\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  .cfi_offset %rbp, -16\n"
        "  mov %rsp, %rbp\n"
        "  .cfi_def_cfa_register %rbp\n"
        "  mov %rsi, %rsp\n"
        "  mov %rcx, %rdi\n"
        "  call *%rdx\n"
        "  leave\n"
        "  .cfi_def_cfa %rsp, 8\n"
        ".globl context_clear_narrow\n"
        ".hidden context_clear_narrow\n"
        "context_clear_narrow:\n"
        "  .irp r,eax,ecx,edx,esi,edi,r8d,r9d,r10d,r11d\n"
        "  xor %\\r, %\\r\n"
        "  .endr\n"
        "  .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "  pxor %xmm\\n, %xmm\\n\n"
        "  .endr\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size context_switch, . - context_switch\n"
        ".popsection");

struct task {
    void (*work)(void *);
    void *argument;
};

/* The compiler keeps nothing in the parts of the registers that this clears. */
static void clear_wide_registers(void)
{
    if (CPU_FEATURE_ACTIVE(AVX512F))
        __asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                         "vpxord %zmm\\n, %zmm\\n, %zmm\\n\n"
                         ".endr");
    if (CPU_FEATURE_ACTIVE(AVX))
        __asm__ volatile("vzeroupper");
}

static void run_and_clear_wide_registers(void *argument)
{
    const struct task *task = argument;
    task->work(task->argument);
    clear_wide_registers();
}

void context_clear_scratch(void)
{
    clear_wide_registers();
    context_clear_narrow();
}

void context_run(ucontext_t *context, void *stack_end, void (*work)(void *), void *argument)
{
    struct task task = {work, argument};
    context_switch(context->uc_mcontext.gregs, stack_end, run_and_clear_wide_registers, &task);
}

/* A raw clone may have no TLS to read the thread pointer from. */
static void read_bases(struct stopped_thread *thread)
{
    if (getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE && !valgrind_is_running()) {
        __asm__ volatile("rdfsbase %0; rdgsbase %1"
                         : "=r"(thread->thread_pointer), "=r"(thread->other_base));
        return;
    }
    sys_call(SYS_arch_prctl, ARCH_GET_GS, &thread->other_base);
    if (sys_call(SYS_arch_prctl, ARCH_GET_FS, &thread->thread_pointer) < 0)
        thread->thread_pointer = (uintptr_t)__builtin_thread_pointer();
}

void context_describe(struct stopped_thread *thread, pid_t tid, const ucontext_t *context,
                      uintptr_t frames_start)
{
    /* What follows the stack pointer is not the program's data: the last fault's address, say. */
    const greg_t *general = context->uc_mcontext.gregs;
    *thread = (struct stopped_thread){
        .tid = tid,
        .context = context,
        .registers = {{(uintptr_t)general, (uintptr_t)&general[REG_RIP + 1]},
                      signal_frame_vectors(context)},
    };
    if (frames_start)
        thread->own_frames = (struct range){frames_start, thread->registers[1].end};
    read_bases(thread);
}
