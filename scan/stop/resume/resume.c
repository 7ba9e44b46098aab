#include "scan/stop/resume/resume.h"

#include "base/valgrind.h"
#include "scan/modules/symbol.h"
#include "scan/stop/resume/resume_transfer.h"
#include "scan/stop/resume/resume_wait.h"

#include <linux/futex.h>
#include <string.h>

/* More than libc's frames above a system call, and less than any signal frame. */
enum { HINT_REACH_BYTES = 768 };

/* Newer than some systems' headers. */
enum { FUTEX_WAIT_CALL = 455 };

/* Faults interrupt no call, and crash reporters look closely at their frames. */
#define UNWATCHED                                                                                  \
    (SIGNALS_ONE(SIGKILL) | SIGNALS_ONE(SIGSTOP) | SIGNALS_ONE(SIGSEGV) | SIGNALS_ONE(SIGBUS) |    \
     SIGNALS_ONE(SIGILL) | SIGNALS_ONE(SIGFPE) | SIGNALS_ONE(SIGTRAP) | SIGNALS_ONE(SIGSYS) |      \
     SIGNALS_ONE(WORLD_SIGNAL))

GENC_THREAD_LOCAL const struct resume_hint *resume_hint;

static struct range libc_code;

bool resume_needs_start(const struct call *call)
{
    return wait_is_timed(call) || transfer_is_one(call->number);
}

/* Whether the kernel, having rewound this call, would have ended it for a handler without
 * SA_RESTART. Others, such as clone and the locking futex calls, are always run again. */
static bool yields_to_handlers(const struct call *call)
{
    long operation = call->arguments[1] & FUTEX_CMD_MASK;
    switch (call->number) {
    case SYS_futex:
        return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    case SYS_creat:
    case SYS_fcntl:
    case SYS_flock:
    case FUTEX_WAIT_CALL:
    case SYS_futex_waitv:
    case SYS_ioctl:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
    case SYS_open:
    case SYS_openat:
    case SYS_openat2:
    case SYS_syslog:
    case SYS_tee:
    case SYS_vmsplice:
    case SYS_wait4:
    case SYS_waitid:
        return true;
    default:
        return transfer_is_one(call->number);
    }
}

/* The hint of the wrapper that made the call, or NULL. */
static const struct resume_hint *hint_for(const ucontext_t *context)
{
    const struct resume_hint *hint = resume_hint;
    bool is_current = range_holds(libc_code, call_address(context)) &&
                      (uintptr_t)hint - call_stack_pointer(context) <= HINT_REACH_BYTES &&
                      (uintptr_t)hint->frame - (uintptr_t)hint <= HINT_REACH_BYTES &&
                      call_return_address(hint->frame) == hint->return_address;
    return is_current ? hint : NULL;
}

/* Another preloaded library may have turned a wrapped function into a different call. */
static long number_of_ended(const ucontext_t *context)
{
    const struct resume_hint *hint = hint_for(context);
    long number = call_number_find(context);
    bool is_hinted = hint && range_holds(libc_code, (uintptr_t)hint->function);
    return number == CALL_UNKNOWN && is_hinted ? hint->number : number;
}

void resume_before_stop(ucontext_t *context)
{
    struct call call;
    if (call_inspect(context, &call) != CALL_ENDED || call.result <= 0)
        return;
    call.number = number_of_ended(context);
    if (transfer_clear_interruption(&call))
        call_settle(context, call.result);
}

/* A goroutine's stack has no room below the stack pointer. There is room wherever the kernel has
 * just put this handler. */
static bool stack_has_room(const ucontext_t *context)
{
    return !context->uc_stack.ss_size || range_holds(libc_code, call_address(context)) ||
           call_number_has_tables(context);
}

static long finish(const struct resumption *resumption)
{
    long result = transfer_is_one(resumption->call.number) ? transfer_finish(resumption)
                                                           : wait_finish(resumption);
    signals_set_mask(resumption->program_mask, NULL);
    return result;
}

static void divert(ucontext_t *context, uint64_t cut_ns, struct resumption *resumption)
{
    const struct resume_hint *hint = hint_for(context);
    bool is_hinted = hint && hint->number == resumption->call.number;
    signal_mask *mask = (signal_mask *)&context->uc_sigmask;
    resumption->start_ns = is_hinted && hint->start_ns ? hint->start_ns : cut_ns;
    resumption->cut_ns = cut_ns;
    resumption->overwritten = is_hinted ? hint->overwritten : 0;
    resumption->program_mask = *mask;
    resumption->finish = finish;
    /* Valgrind would ignore a change to the frame's mask, so there the handler itself waits. */
    if (valgrind_is_running()) {
        call_settle(context, finish(resumption));
        return;
    }
    *mask = SIGNALS_ALL;
    call_divert(context, resumption, range_holds(libc_code, call_address(context)));
}

void resume_after_signal(ucontext_t *context, uint64_t cut_ns, struct resumption *resumption)
{
    struct call *call = &resumption->call;
    enum call_state state = call_inspect(context, call);
    if (state == CALL_REWOUND && transfer_restart_loses_time(call) && stack_has_room(context)) {
        call_end_rewound(context);
        call->result = -EINTR;
        divert(context, cut_ns, resumption);
    } else if (state == CALL_REWOUND && yields_to_handlers(call)) {
        call_guard_rewound(context);
    } else if (state == CALL_ENDED &&
               (call->result >= 0 || call->result == -EINTR || call->result == -EAGAIN)) {
        call->number = number_of_ended(context);
        bool moves = transfer_is_one(call->number) && (call->result > 0 || call->result == -EINTR);
        enum wait_plan plan = moves ? WAIT_FINISH : wait_plan(call);
        if (plan == WAIT_REWIND)
            call_rewind(context, call->number);
        else if (plan == WAIT_FINISH && stack_has_room(context))
            divert(context, cut_ns, resumption);
    }
}

void resume_watch(int number)
{
    struct signal_action found = {0};
    if (UNWATCHED & SIGNALS_ONE(number) || !signals_action(number, NULL, &found) ||
        !signals_is_caught(&found))
        return;
    struct signal_action watched = found;
    watched.restorer = found.flags & SA_RESTART ? call_return_restarting : call_return_interrupting;
    if (number == SIGNALS_CANCEL)
        watched.restorer = call_return_cancelling;
    struct signal_action replaced = found;
    if (watched.restorer != found.restorer)
        signals_action(number, &watched, &replaced);
    /* Another thread, or SA_RESETHAND, may have changed the action in between. */
    if (memcmp(&replaced, &found, sizeof found) != 0)
        signals_action(number, &replaced, NULL);
}

void resume_prepare(void)
{
    if (!libc_code.end) {
        struct dl_find_object libc = symbol_libc();
        libc_code = (struct range){(uintptr_t)libc.dlfo_map_start, (uintptr_t)libc.dlfo_map_end};
    }
    for (int number = 1; number < NSIG; number++)
        resume_watch(number);
}
