#include "scan/os/probe.h"

#include "scan/os/signals.h"

#include <cpuid.h>
#include <signal.h>
#include <ucontext.h>

/* Only the instructions from probe_readable to probe_failed may fault. None touches the stack. */
__asm__(".pushsection .text\n"
        ".irp name, probe_readable, probe_copy, probe_failed\n"
        ".globl \\name\n"
        ".hidden \\name\n"
        ".type \\name, @function\n"
        ".endr\n"
        ".cfi_startproc\n"
        "probe_readable:\n"
        "    movzbl (%rdi), %eax\n"
        "    mov $1, %eax\n"
        "    ret\n"
        "probe_copy:\n"
        "    mov %rdx, %rcx\n"
        "    rep movsb\n"
        "    mov $1, %eax\n"
        "    ret\n"
        "probe_failed:\n"
        "    xor %eax, %eax\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".popsection");

void probe_failed(void);

static struct fault {
    int signal;
    struct signal_action displaced;
    siginfo_t sent; /* by a process, while our handler was in place */
} faults[] = {{.signal = SIGSEGV}, {.signal = SIGBUS}};

static uint32_t displaced_keys;

static void on_fault(int signal, siginfo_t *info, void *context)
{
    greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (info->si_code <= 0)
        faults[signal == SIGBUS].sent = *info;
    else if (*pc >= (greg_t)probe_readable && *pc < (greg_t)probe_failed)
        *pc = (greg_t)probe_failed;
    else
        signals_action(signal, &(struct signal_action){0}, NULL); /* A bug: fault again, fatally. */
}

/* Sets the rights of the protection keys, and returns the old ones. */
static uint32_t swap_keys(uint32_t rights)
{
    static int supported = -1; /* cpuid is slow in a virtual machine */
    if (supported < 0) {
        unsigned a = 0, b = 0, c = 0, d = 0;
        supported = __get_cpuid_count(7, 0, &a, &b, &c, &d) && c & bit_OSPKE;
    }
    uint32_t old = 0;
    if (supported) {
        __asm__ volatile("rdpkru" : "=a"(old) : "c"(0) : "rdx");
        __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
    }
    return old;
}

bool probe_arm(void)
{
    const struct signal_action ours = {.handler = on_fault,
                                       .flags = SA_SIGINFO | SA_RESTART | SIGNALS_HAS_RESTORER,
                                       .restorer = signals_return};
    if (!signals_action(faults[0].signal, &ours, &faults[0].displaced))
        return false;
    if (!signals_action(faults[1].signal, &ours, &faults[1].displaced)) {
        signals_action(faults[0].signal, &faults[0].displaced, NULL);
        return false;
    }
    displaced_keys = swap_keys(0);
    return true;
}

/* The kernel lets a thread claim any sender only in a signal to itself, or, as leader, to all. */
static void send_again(struct fault *fault)
{
    long pid = sys_call(SYS_getpid);
    if (fault->sent.si_code == SI_TKILL)
        sys_call(SYS_rt_tgsigqueueinfo, pid, sys_call(SYS_gettid), fault->signal, &fault->sent);
    else if (sys_call(SYS_rt_sigqueueinfo, pid, fault->signal, &fault->sent) < 0)
        sys_call(SYS_kill, pid, fault->signal);
    fault->sent = (siginfo_t){0};
}

void probe_disarm(void)
{
    swap_keys(displaced_keys);
    for (size_t i = 0; i < GENC_COUNT(faults); i++) {
        signals_action(faults[i].signal, &faults[i].displaced, NULL);
        if (faults[i].sent.si_signo)
            send_again(&faults[i]);
    }
}
