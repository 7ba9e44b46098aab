#include "scan/stop/resume/resume.h"

#include "scan/stop/resume/resume_transfer.h"
#include "scan/stop/resume/resume_wait.h"
#include "scan/stop/world.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <linux/futex.h>
#include <string.h>

/* More than libc's frames above a system call, and less than any signal frame. */
enum { HINT_REACH_BYTES = 768 };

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
    case SYS_fcntl:
    case SYS_flock:
    case SYS_futex_waitv:
    case SYS_ioctl:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
    case SYS_open:
    case SYS_openat:
    case SYS_tee:
    case SYS_vmsplice:
    case SYS_wait4:
    case SYS_waitid:
        return true;
    default:
        return transfer_is_one(call->number);
    }
}

static void apply_hint(const ucontext_t *context, struct resumption *resumption)
{
    const struct resume_hint *hint = resume_hint;
    if ((uintptr_t)hint - call_stack_pointer(context) > HINT_REACH_BYTES ||
        (uintptr_t)hint->frame - (uintptr_t)hint > HINT_REACH_BYTES ||
        call_return_address(hint->frame) != hint->return_address)
        return;
    /* Another preloaded library may have turned the function into a different call. */
    if (resumption->call.number == CALL_UNKNOWN &&
        range_holds(libc_code, (uintptr_t)hint->function))
        resumption->call.number = hint->number;
    if (resumption->call.number == hint->number && hint->start_ns)
        resumption->start_ns = hint->start_ns;
}

/* Code outside libc may run on a goroutine's stack, which has no room below the stack pointer.
 * There is room wherever the kernel has just put this handler. */
static bool stack_has_room(const ucontext_t *context, bool in_libc)
{
    return in_libc || !context->uc_stack.ss_size;
}

void resume_after_signal(ucontext_t *context, uint64_t cut_ns, struct resumption *resumption)
{
    struct call *call = &resumption->call;
    enum call_state state = call_inspect(context, libc_code, call);
    bool in_libc = range_holds(libc_code, call_address(context));
    if (state == CALL_REWOUND && in_libc && transfer_restart_loses_time(call)) {
        call_end_rewound(context);
        call->result = -EINTR;
    } else if (state == CALL_REWOUND && yields_to_handlers(call)) {
        call_guard_rewound(context);
        return;
    } else if (state != CALL_ENDED || (call->result != -EINTR && call->result <= 0)) {
        return;
    }
    resumption->start_ns = resumption->cut_ns = cut_ns;
    if (in_libc)
        apply_hint(context, resumption);
    enum wait_plan plan = transfer_is_one(call->number) ? WAIT_FINISH : wait_plan(call);
    if (plan == WAIT_REWIND) {
        call_rewind(context, call->number);
    } else if (plan == WAIT_FINISH && stack_has_room(context, in_libc)) {
        signal_mask *mask = (signal_mask *)&context->uc_sigmask;
        resumption->program_mask = *mask;
        *mask = SIGNALS_ALL;
        call_divert(context, resumption, in_libc);
    }
}

long call_finish(const void *handover)
{
    const struct resumption *resumption = handover;
    _Static_assert(sizeof *resumption == CALL_HANDOVER_BYTES, "it is copied whole");
    long result = transfer_is_one(resumption->call.number) ? transfer_finish(resumption)
                                                           : wait_finish(resumption);
    signals_set_mask(resumption->program_mask, NULL);
    return result;
}

void resume_watch(int number)
{
    struct signal_action found = {0};
    if (UNWATCHED & SIGNALS_ONE(number) || !signals_action(number, NULL, &found) ||
        !signals_is_caught(&found))
        return;
    struct signal_action watched = found;
    watched.restorer = found.flags & SA_RESTART ? call_return_restarting : call_return_interrupting;
    struct signal_action replaced = found;
    if (watched.restorer != found.restorer)
        signals_action(number, &watched, &replaced);
    /* Another thread, or SA_RESETHAND, may have changed the action in between. */
    if (memcmp(&replaced, &found, sizeof found) != 0)
        signals_action(number, &replaced, NULL);
}

void resume_prepare(void)
{
    struct dl_find_object libc;
    if (!libc_code.end && _dl_find_object((void *)gnu_get_libc_version(), &libc) == 0)
        libc_code = (struct range){(uintptr_t)libc.dlfo_map_start, (uintptr_t)libc.dlfo_map_end};
    for (int number = 1; number < NSIG; number++)
        resume_watch(number);
}
