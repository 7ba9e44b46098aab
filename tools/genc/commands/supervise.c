#include "tools/genc/commands/supervise.h"

#include "base/options.h"
#include "tools/genc/commands/inputs.h"
#include "tools/genc/commands/publish.h"
#include "tools/genc/process/launch.h"
#include "tools/genc/process/preload.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/folder.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Tells the library where snapshots go. It reads a pattern, and trims blanks off its ends. */
static bool announce_folder(const char *absolute)
{
    static const char variable[] = "GENC_SNAPSHOT_DIR";
    char *pattern = XNEWVEC(char, 2 * strlen(absolute) + sizeof "/"), *end = pattern;
    for (const char *at = absolute; *at; *end++ = *at++)
        if (*at == '%')
            *end++ = '%';
    memcpy(end, "/", sizeof "/");
    bool fits = options_set(variable, pattern);
    if (fits)
        setenv(variable, pattern, true);
    else
        errno = ENAMETOOLONG;
    free(pattern);
    return fits;
}

/* The snapshots go in `inner`, whose name only those who know it can find in `outer`. So a program
 * that starts as root and drops its privileges can still write there, and nobody else can. */
static struct {
    char *outer, *inner;
} scratch;

static void remove_scratch(void)
{
    if (scratch.inner) {
        folder_empty(scratch.inner);
        rmdir(scratch.inner);
        rmdir(scratch.outer);
    }
    free(scratch.inner);
    scratch.inner = NULL;
}

__attribute__((noreturn)) static void fail_in_scratch(const char *parent)
{
    fail("cannot make a folder in %s: %s; set TMPDIR to another", parent, strerror(errno));
}

static char *make_folder_in(const char *parent, mode_t mode_for_root)
{
    char *path = formatted("%s/genc-XXXXXX", parent);
    if (!mkdtemp(path) || chmod(path, geteuid() == 0 ? mode_for_root : S_IRWXU) != 0)
        fail_in_scratch(parent);
    return path;
}

static void use_scratch(void)
{
    scratch.outer = make_folder_in(folder_for_scratch(), 0711);
    scratch.inner = make_folder_in(scratch.outer, 01733);
    atexit(remove_scratch);
    if (!announce_folder(scratch.inner))
        fail_in_scratch(folder_for_scratch());
}

void supervise_keep_snapshots(const struct settings *settings)
{
    const char *folder = settings->snapshot_folder;
    /* A program that is started as another user finds its own folder inside by name. */
    mode_t mode = geteuid() == 0 ? 0711 : S_IRWXU;
    char *inside = formatted("%s/.", folder), *absolute = NULL;
    if ((mkdir(folder, mode) != 0 && errno != EEXIST) || access(inside, W_OK) != 0 ||
        !(absolute = realpath(folder, NULL)) || !announce_folder(absolute))
        fail_usage("cannot keep snapshots in %s: %s", folder, strerror(errno));
    free(absolute);
    free(inside);
}

/* Adds what the report misses to the profile. */
static void explain_gaps(struct profile *profile, struct outcome outcome, const char *program)
{
    const struct snapshot_process *last = NULL;
    ARRAY_EACH (process, profile->processes)
        if (process->record.pid == (uint32_t)outcome.pid)
            last = &process->record;
    int signal = WIFSIGNALED(outcome.status) ? WTERMSIG(outcome.status) : 0;
    profile_note_main(profile, (uint32_t)outcome.pid, signal);
    if (outcome.has_left_children)
        profile_add_gap(profile,
                        "children of %s are still running, and are not in the report; see --linger",
                        program);
    if (last && (last->cause == SNAPSHOT_AT_EXIT || last->cause == SNAPSHOT_AT_SIGNAL ||
                 last->cause == SNAPSHOT_UNCHECKED))
        return;

    if (signal)
        profile_add_gap(profile, "%s died of signal %d (%s) before it could be checked", program,
                        signal, strsignal(signal));
    else if (last && last->cause == SNAPSHOT_AT_EXEC)
        profile_add_gap(profile,
                        "%s ran another program in its place, which was not checked: that one is "
                        "static or setuid, or its environment was cleared",
                        program);
    else
        profile_add_gap(profile,
                        "%s was not checked: it ran without genc, or could not write its snapshot",
                        program);
}

void supervise_program(struct settings *settings)
{
    const char *program = settings->operands[0];
    preload_arrange(program);
    unsetenv("GENC_LEAKS");
    if (settings->snapshot_folder)
        supervise_keep_snapshots(settings);
    else
        use_scratch();

    uint64_t since_ns = settings->snapshot_folder ? clock_now_ns(CLOCK_REALTIME) : 0;
    struct outcome outcome = launch_supervise(settings->operands, settings->linger_ns);
    if (!outcome.has_started)
        launch_imitate(outcome.status);
    snapshots all = {0};
    inputs_add_folder(&all, settings->snapshot_folder ?: scratch.inner, since_ns, outcome.pid);
    remove_scratch();
    launch_release();
    /* A reader of standard error that has gone must not cost the report or the status. */
    signal(SIGPIPE, SIG_IGN);

    struct profile *profile = inputs_to_profile(&all);
    explain_gaps(profile, outcome, program);
    struct report report = report_build(profile, &settings->report, settings->limit);
    publish_report(settings, &report);
    publish_verdict(settings, &report);

    /* A crash matters more than a leak, and a check that did not run must not pass for a clean one.
     */
    if (settings->error_exitcode && !WIFSIGNALED(outcome.status)) {
        if (report_fails(&report))
            exit(settings->error_exitcode);
        if (!report.is_complete && outcome.status == 0)
            exit(STATUS_CANNOT_CHECK);
    }
    launch_imitate(outcome.status);
}
