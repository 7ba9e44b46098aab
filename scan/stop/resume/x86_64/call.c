/* `syscall` leaves its return address in rcx and the flags in r11, which is how a frame shows that
 * the thread was in the kernel. Both are dead on either side of it, so rcx can carry a mark. */
#include "scan/stop/resume/call.h"

#include "base/valgrind.h"
#include "scan/os/x86_64/signal_frame.h"

#include <stddef.h>

enum { SYSCALL_BYTES = 2, RESUME_FLAG = 1 << 16 };

/* Where AVX-512's part of an xsave area ends. */
#define WIDE_AREA_BYTES ((size_t)2688)

/* Bits that no address has. */
#define MARK_FRAGILE ((greg_t)1 << 61)
#define MARK_RESTARTABLE ((greg_t)1 << 62)

/* Labels in the code below. */
GENC_SHARED const char call_diversion[], call_attempt_syscall[], call_attempt_end[];

_Static_assert(offsetof(struct attempt, call.result) == 56 && offsetof(struct attempt, mask) == 64,
               "the offsets below");
_Static_assert(sizeof(struct resumption) == 13 * 8 && offsetof(struct resumption, finish) == 96,
               "the words that are pushed below");

/* While signals can arrive, rbx points to the attempt. */
__asm__(".pushsection .text\n"
        ".globl call_attempt, call_attempt_syscall, call_attempt_end\n"
        ".hidden call_attempt, call_attempt_syscall, call_attempt_end\n"
        ".type call_attempt, @function\n"
        ".macro set_mask\n"
        "  mov $14, %eax; mov $2, %edi; xor %edx, %edx; mov $8, %r10d; syscall\n"
        ".endm\n"
        "call_attempt:\n"
        "  .cfi_startproc\n"
        "  push %rbx\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  .cfi_offset %rbx, -16\n"
        "  push $-1\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  mov %rdi, %rbx\n"
        "  mov 64(%rbx), %rsi\n"
        "  set_mask\n"
        "  mov (%rbx), %rax; mov 8(%rbx), %rdi; mov 16(%rbx), %rsi; mov 24(%rbx), %rdx\n"
        "  mov 32(%rbx), %r10; mov 40(%rbx), %r8; mov 48(%rbx), %r9\n"
        "call_attempt_syscall:\n"
        "  syscall\n"
        "  mov %rax, 56(%rbx)\n"
        "  mov %rsp, %rsi\n"
        "  set_mask\n"
        "call_attempt_end:\n"
        "  pop %rax\n"
        "  .cfi_adjust_cfa_offset -8\n"
        "  pop %rbx\n"
        "  .cfi_adjust_cfa_offset -8\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size call_attempt, . - call_attempt\n"
        ".popsection");

/* Entered with the resumption in r11, the way back in rcx, and in rax the room that the vector
 * registers need. Like the system call whose place it takes, it changes no other register, and
 * spares the red zone. The resumption is copied first, since that room may reach down to it. */
__asm__(".pushsection .text\n"
        ".globl call_diversion\n"
        ".hidden call_diversion\n"
        ".type call_diversion, @function\n"
        "call_diversion:\n"
        "  .cfi_startproc\n"
        "  .cfi_def_cfa_offset 0\n"
        "  .cfi_register %rip, %rcx\n"
        "  lea -128(%rsp), %rsp\n"
        "  .cfi_adjust_cfa_offset 128\n"
        "  .irp r,rcx,rdi,rsi,rdx,r8,r9,r10,rbp\n"
        "  push %\\r\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  .endr\n"
        "  .cfi_offset %rip, -136\n"
        "  .cfi_rel_offset %rbp, 0\n"
        "  mov %rsp, %rbp\n"
        "  .cfi_def_cfa_register %rbp\n"
        "  pushf\n"
        "  .irp n,12,11,10,9,8,7,6,5,4,3,2,1,0\n"
        "  push 8*\\n(%r11)\n"
        "  .endr\n"
        "  mov %rsp, %rdi\n"
        "  sub %rax, %rsp\n"
        "  and $-64, %rsp\n"
        "  cmp $512, %rax\n"
        "  ja 1f\n"
        "  fxsave64 (%rsp)\n"
        "  call *96(%rdi)\n"
        "  fxrstor64 (%rsp)\n"
        "  jmp 2f\n"
        "1:.irp n,0,1,2,3,4,5,6,7\n"
        "  movq $0, 512+8*\\n(%rsp)\n" /* the header, which xsave fills only in part */
        "  .endr\n"
        "  mov $0xe7, %eax; xor %edx, %edx\n" /* x87, SSE, AVX and AVX-512 */
        "  xsave64 (%rsp)\n"
        "  call *96(%rdi)\n"
        "  mov %rax, %rdi\n"
        "  mov $0xe7, %eax; xor %edx, %edx\n"
        "  xrstor64 (%rsp)\n"
        "  mov %rdi, %rax\n"
        "2:\n"
        "  lea -8(%rbp), %rsp\n"
        "  popf\n"
        "  .cfi_def_cfa_register %rsp\n"
        "  .irp r,rbp,r10,r9,r8,rdx,rsi,rdi,rcx\n"
        "  pop %\\r\n"
        "  .cfi_adjust_cfa_offset -8\n"
        "  .endr\n"
        "  .cfi_register %rip, %rcx\n"
        "  .cfi_restore %rbp\n"
        "  mov %rcx, %r11\n"
        "  .cfi_register %rip, %r11\n"
        "  mov $0, %ecx\n" /* The result is settled. */
        "  lea 128(%rsp), %rsp\n"
        "  .cfi_adjust_cfa_offset -128\n"
        "  notrack jmp *%r11\n"
        "  .cfi_endproc\n"
        ".size call_diversion, . - call_diversion\n"
        ".popsection");

uintptr_t call_address(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

uintptr_t call_stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

const void *call_return_address(const void *frame)
{
    return ((const void *const *)frame)[-1];
}

static struct attempt *attempt_under_way(const ucontext_t *context)
{
    struct range code = {(uintptr_t)call_attempt, (uintptr_t)call_attempt_end};
    bool inside = range_holds(code, call_address(context));
    return inside ? (struct attempt *)context->uc_mcontext.gregs[REG_RBX] : NULL;
}

/* Whether rcx, but for `mark`, lies `distance` ahead and follows a syscall instruction. Valgrind
 * leaves r11 alone. */
static bool near_syscall(const greg_t *registers, greg_t distance, greg_t mark)
{
    const unsigned char *next = (const unsigned char *)registers[REG_RIP] + distance;
    return registers[REG_RCX] == ((greg_t)next | mark) &&
           (mark || !((registers[REG_R11] ^ registers[REG_EFL]) & ~RESUME_FLAG) ||
            valgrind_is_running()) &&
           next[-2] == 0x0f && next[-1] == 0x05;
}

static void end_interrupted(greg_t *registers, uintptr_t site)
{
    registers[REG_RIP] = (greg_t)site + SYSCALL_BYTES;
    registers[REG_RAX] = -EINTR;
    registers[REG_RCX] = 0;
}

enum call_state call_inspect(ucontext_t *context, struct call *call)
{
    greg_t *r = context->uc_mcontext.gregs;
    /* After SIGSTOP, the kernel goes on with a timed wait by this call. It forgets the wait when a
     * handler returns, so that has in effect ended. */
    if (r[REG_RAX] == SYS_restart_syscall && near_syscall(r, SYSCALL_BYTES, 0)) {
        r[REG_RIP] += SYSCALL_BYTES;
        r[REG_RAX] = -EINTR;
    }
    struct attempt *attempt = attempt_under_way(context);
    if (attempt) {
        attempt->stopped |=
            call_address(context) == (uintptr_t)call_attempt_syscall + SYSCALL_BYTES;
        return CALL_NONE;
    }
    *call = (struct call){
        .number = r[REG_RAX],
        .arguments = {r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]},
        .result = r[REG_RAX],
    };
    if (near_syscall(r, SYSCALL_BYTES, 0))
        return CALL_REWOUND;
    call->number = CALL_UNKNOWN;
    return near_syscall(r, 0, 0) ? CALL_ENDED : CALL_NONE;
}

void call_settle(ucontext_t *context, long result)
{
    context->uc_mcontext.gregs[REG_RAX] = result;
    context->uc_mcontext.gregs[REG_RCX] = 0;
}

void call_guard_rewound(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RCX] |= MARK_RESTARTABLE;
}

void call_rewind(ucontext_t *context, long number)
{
    greg_t *registers = context->uc_mcontext.gregs;
    registers[REG_RIP] -= SYSCALL_BYTES;
    registers[REG_RAX] = number;
    registers[REG_RCX] |= MARK_FRAGILE;
}

void call_divert(ucontext_t *context, const struct resumption *resumption, bool in_libc)
{
    greg_t *registers = context->uc_mcontext.gregs;
    size_t vector_bytes = GENC_MIN(range_bytes(signal_frame_vectors(context)), WIDE_AREA_BYTES);
    registers[REG_RAX] = (greg_t)(in_libc ? sizeof(struct _libc_fpstate) : vector_bytes);
    registers[REG_RCX] = registers[REG_RIP];
    registers[REG_RIP] = (greg_t)call_diversion;
    registers[REG_R11] = (greg_t)resumption;
}

void call_end_rewound(ucontext_t *context)
{
    end_interrupted(context->uc_mcontext.gregs, call_address(context));
}

void call_note_handler(ucontext_t *context, enum call_handler handler)
{
    greg_t *registers = context->uc_mcontext.gregs;
    struct attempt *attempt = attempt_under_way(context);
    if (attempt) {
        attempt->handled = true;
        attempt->never_restarts |= handler != CALL_RESTARTING;
        if (call_address(context) <= (uintptr_t)call_attempt_syscall)
            end_interrupted(registers, (uintptr_t)call_attempt_syscall);
    } else if (near_syscall(registers, 0, 0)) {
        call_settle(context, registers[REG_RAX]); /* A stop that comes next must not undo this. */
    } else if (near_syscall(registers, SYSCALL_BYTES, MARK_FRAGILE) ||
               (handler == CALL_INTERRUPTING &&
                near_syscall(registers, SYSCALL_BYTES, MARK_RESTARTABLE))) {
        call_end_rewound(context);
    }
}
