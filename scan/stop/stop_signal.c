#include "scan/stop/stop_signal.h"

#include "scan/stop/resume/call.h"

#include <sys/auxv.h>

/* The si_errno of a stop's signal. */
enum { STOP_MARK = 0x67656e00 };

/* An alternate stack needs room for the kernel's frame, which without AMX is at most a page. */
enum { HANDLER_BYTES = 1536, FRAME_LIMIT_BYTES = 4096 };

static struct signal_action own, chained;
static bool alternate_stacks_unfit, is_ignored;

void stop_signal_set_handler(signal_handler *handler)
{
    own = (struct signal_action){handler, SA_SIGINFO | SA_RESTART | SIGNALS_HAS_RESTORER,
                                 signals_return, SIGNALS_ALL};
}

bool stop_signal_install(void)
{
    struct signal_action wanted = own, found = {0};
    if (!own.handler || !signals_action(WORLD_SIGNAL, NULL, &found))
        return false;
    /* A goroutine's stack has no room for a signal frame. */
    wanted.flags |= GENC_LOAD(alternate_stacks_unfit) ? 0 : SA_ONSTACK;
    if (GENC_LOAD(is_ignored))
        wanted.handler = (signal_handler *)(uintptr_t)SIG_IGN;
    bool was_ignored = !signals_is_caught(&found) && found.restorer == signals_return;
    if (found.handler == wanted.handler && found.flags == wanted.flags &&
        (signals_is_caught(&found) || was_ignored))
        return true;
    /* glibc's handler outlasts a reset, since a program that puts the action back has only ours. */
    if (found.handler != own.handler && !was_ignored &&
        (signals_is_caught(&found) || !signals_is_caught(&chained)))
        chained = found;
    return signals_action(WORLD_SIGNAL, &wanted, NULL);
}

void stop_signal_pass_on(siginfo_t *info, ucontext_t *context)
{
    if (signals_is_caught(&chained)) {
        chained.handler(WORLD_SIGNAL, info, context);
        call_note_handler(context,
                          chained.flags & SA_RESTART ? CALL_RESTARTING : CALL_INTERRUPTING);
    } else if (!chained.handler) {
        signals_die(WORLD_SIGNAL);
    }
}

long stop_signal_send(pid_t pid, pid_t tid)
{
    /* Not tgkill, which glibc's handler would take for a setuid broadcast. */
    siginfo_t info = {.si_signo = WORLD_SIGNAL, .si_errno = STOP_MARK, .si_code = SI_QUEUE};
    info.si_value.sival_int = tid;
    return sys_call(SYS_rt_tgsigqueueinfo, pid, tid, WORLD_SIGNAL, &info);
}

pid_t stop_signal_receiver(const siginfo_t *info)
{
    return info->si_code == SI_QUEUE && info->si_errno == STOP_MARK ? info->si_value.sival_int : 0;
}

void stop_signal_set_ignored(bool ignored)
{
    GENC_STORE(is_ignored, ignored);
    stop_signal_install();
}

bool stop_signal_is_ignored(void)
{
    return GENC_LOAD(is_ignored);
}

void stop_signal_note_alternate_stack(size_t bytes)
{
    size_t frame_bytes = getauxval(AT_MINSIGSTKSZ);
    if (!frame_bytes || frame_bytes > FRAME_LIMIT_BYTES)
        frame_bytes = FRAME_LIMIT_BYTES;
    if (bytes < frame_bytes + HANDLER_BYTES) {
        GENC_STORE(alternate_stacks_unfit, true);
        stop_signal_install();
    }
}
