#include "gc/observe/triggers.h"

#include "base/options.h"
#include "base/sys.h"
#include "format/request.h"
#include "gc/collect/log/counters.h"
#include "gc/observe/fatal.h"
#include "gc/observe/leak_check.h"
#include "gc/observe/record/allocations.h"
#include "gc/observe/record/misuse.h"
#include "gc/observe/record/recorder.h"
#include "gc/observe/report/publish.h"
#include "gc/observe/report/reporter.h"
#include "gc/trim.h"
#include "scan/os/alarm.h"
#include "scan/stop/stop_handler.h"
#include "scan/stop/world.h"

#include <stdlib.h>
#include <sys/auxv.h>

_Static_assert((int)REQUEST_SIGNAL == WORLD_SIGNAL, "requests share the stop's handler");

#define BUSY_RETRY_NS (10 * NS_PER_MS)

static struct alarm periodic = {.signal = WORLD_SIGNAL};

/* Each period starts when the last snapshot is done, so the program always gets to run. */
static void schedule(bool soon)
{
    if (options.snapshot_every_seconds && options.snapshot_dir[0])
        alarm_set(&periodic, soon ? BUSY_RETRY_NS : options.snapshot_every_seconds * NS_PER_S);
}

static bool on_request(const siginfo_t *info, ucontext_t *context)
{
    (void)context;
    if (trim_on_signal(info))
        return true;
    if (alarm_has_sent(&periodic, info)) {
        schedule(!leak_check_try(&(struct occasion){.cause = SNAPSHOT_PERIODIC}));
        return true;
    }
    if (info->si_code != SI_QUEUE ||
        (info->si_errno != REQUEST_SNAPSHOT && info->si_errno != REQUEST_COUNTERS))
        return false;
    struct occasion request = {.cause = info->si_errno == REQUEST_SNAPSHOT ? SNAPSHOT_REQUESTED
                                                                           : SNAPSHOT_COUNTERS_ONLY,
                               .token = (uintptr_t)info->si_value.sival_ptr};
    /* A privileged program can be signalled by the user who started it. */
    if (request.token && !getauxval(AT_SECURE))
        leak_check_try(&request);
    return true;
}

void triggers_at_exit(void)
{
    if (publish_reports_the_end())
        leak_check_run(&(struct occasion){.cause = SNAPSHOT_AT_EXIT});
}

void triggers_before_exec(void)
{
    if (publish_reports_the_end())
        leak_check_run(&(struct occasion){.cause = SNAPSHOT_AT_EXEC});
}

static void on_exit_handlers_done(int status, void *unused)
{
    (void)status;
    (void)unused;
    triggers_at_exit();
}

void triggers_init(char *const *arguments)
{
    publish_begin_run(arguments);
    stop_handler_on_request(on_request);
    if (!publish_reports_the_end())
        return;
    if (options.leaks[0])
        reporter_init();
    /* Handlers run in reverse order, and libc has yet to register the one that runs destructors.
     * Unlike atexit's, this one does not belong to the library, so it is not run with them. */
    on_exit(on_exit_handlers_done, NULL);
    at_quick_exit(triggers_at_exit);
    fatal_init();
    schedule(false);
}

void triggers_after_fork(void)
{
    publish_begin_run(NULL);
    memset(counters.malloc_reclaimed_bytes, 0, sizeof counters.malloc_reclaimed_bytes);
    if (allocations.stacks != STACKS_NONE) {
        allocations_after_fork();
        recorder_after_fork();
        misuse_after_fork();
    }
    schedule(false);
}
