#include "gc/observe/triggers.h"

#include "base/options.h"
#include "base/sys.h"
#include "gc/observe/copied_check.h"
#include "gc/observe/fatal.h"
#include "gc/observe/leak_check.h"
#include "gc/observe/record/record.h"
#include "gc/observe/report/figures.h"
#include "gc/observe/report/publish.h"
#include "gc/observe/report/reporter.h"
#include "gc/observe/report/run.h"
#include "gc/observe/requests.h"
#include "gc/trim.h"
#include "scan/copy/process_copy.h"
#include "scan/os/alarm.h"
#include "scan/os/signals.h"
#include "scan/stop/stop_handler.h"
#include "scan/stop/stop_signal.h"

#include <stdlib.h>

#define BUSY_RETRY_NS (10 * NS_PER_MS)

static struct alarm periodic = {.signal = WORLD_SIGNAL};

/* Each period starts when the last snapshot is done, so the program always gets to run. Without
 * a handler, the timer would kill it. */
static void schedule(bool soon)
{
    if (options.snapshot_every_seconds && options.snapshot_dir[0] && stop_signal_install())
        alarm_set(&periodic, soon ? BUSY_RETRY_NS : options.snapshot_every_seconds * NS_PER_S);
}

static void follow_options(void)
{
    if (publish_reports_the_end())
        fatal_init();
    schedule(false);
}

static bool on_signal(const siginfo_t *info, ucontext_t *context)
{
    (void)context;
    if (!alarm_has_sent(&periodic, info))
        return trim_on_signal(info) || requests_serve(info, follow_options);
    if (options.snapshot_dir[0])
        schedule(!leak_check_try(&(struct occasion){.cause = SNAPSHOT_PERIODIC}));
    return true;
}

void triggers_check_last(void)
{
    if (publish_reports_the_end())
        leak_check_run(&(struct occasion){.cause = SNAPSHOT_AT_EXIT});
}

void triggers_at_exit(void)
{
    triggers_check_last();
    process_copy_before_exit();
}

void triggers_before_exec(const char *path, char *const *arguments)
{
    if (publish_reports_the_end())
        leak_check_run(&(struct occasion){.cause = SNAPSHOT_AT_EXEC});
    run_log_exec(START_EXEC, path, arguments);
}

void triggers_after_failed_exec(void)
{
    run_log_exec(START_EXEC_FAILED, NULL, NULL);
}

static void on_exit_handlers_done(int status, void *unused)
{
    (void)status;
    (void)unused;
    triggers_at_exit();
}

void triggers_init(char *const *arguments)
{
    run_begin(arguments);
    stop_handler_on_request(on_signal);
    if (options.leaks[0])
        reporter_init();
    /* Handlers run in reverse order, and libc has yet to register the one that runs destructors.
     * Unlike atexit's, this one does not belong to the library, so it is not run with them. */
    on_exit(on_exit_handlers_done, NULL);
    at_quick_exit(triggers_at_exit);
    follow_options();
}

void triggers_after_fork(void)
{
    run_begin(NULL);
    publish_after_fork();
    copied_check_after_fork();
    figures_after_fork();
    record_after_fork();
    schedule(false);
}
