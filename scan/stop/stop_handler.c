#include "scan/stop/stop_handler.h"

#include "scan/stop/park.h"
#include "scan/stop/resume/resume.h"
#include "scan/stop/stop_signal.h"

static stop_handler_hook *request_hook;

/* Every signal is blocked, so neither a handler nor cancellation can take a parked thread away. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    stop_handler_hook *hook = GENC_LOAD(request_hook);
    uint64_t cut_ns = sys_now_ns();
    pid_t tid = stop_signal_receiver(info);
    if (tid) {
        resume_before_stop(context);
        park_here(tid, context);
    } else if (hook && hook(info, context)) {
        resume_prepare();
    } else {
        stop_signal_pass_on(info, context);
        return;
    }
    /* The signal's details are done with, and no other room outlasts the handler. */
    _Static_assert(sizeof(struct resumption) <= sizeof *info, "it must fit");
    resume_after_signal(context, cut_ns, (struct resumption *)info);
}

void stop_handler_init(void)
{
    stop_signal_set_handler(on_signal);
}

void stop_handler_on_request(stop_handler_hook *hook)
{
    GENC_STORE(request_hook, hook);
    stop_signal_install();
}
