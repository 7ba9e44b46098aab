#include "gc/observe/report/publish.h"

#include "base/options.h"
#include "base/sys.h"
#include "base/text.h"
#include "gc/observe/record/allocations.h"
#include "gc/observe/record/timeline.h"
#include "gc/observe/report/deliver.h"
#include "gc/observe/report/reporter.h"

#include <fcntl.h>
#include <time.h>

#define COSTLY_HEAP_BYTES (4 * MIB)
#define PASSING_NS NS_PER_S
enum { NAME_BYTES = 96, COMMAND_BYTES = 1024 };

/* Changed only inside world_enter. */
static struct run {
    struct snapshot_process process;
    bool is_forked, has_ended;
    uint64_t answered_token;
    uint64_t reported_before_exec; /* lost blocks and bad frees */
    struct list periodic;          /* the sequence numbers of the files that are kept */
} run;

static char command[COMMAND_BYTES];

/* Programs overwrite their arguments, so they are copied when the run begins. */
static void copy_command(char *const *arguments)
{
    size_t length = 0;
    for (; *arguments; arguments++)
        length += text_format(command + length, sizeof command - length, length ? " %s" : "%s",
                              *arguments);
}

void publish_begin_run(char *const *arguments)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    list_release(&run.periodic);
    run = (struct run){.is_forked = !arguments};
    run.process.start_ns = (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
    run.process.pid = (uint32_t)sys_call(SYS_getpid);
    timeline_restart();
    if (arguments)
        copy_command(arguments);
    if (publish_reports_the_end())
        run.process.parent_pid = (uint32_t)sys_call(SYS_getppid);
}

bool publish_reports_the_end(void)
{
    return options.leaks[0] || options.snapshot_dir[0];
}

bool publish_wants_live_sites(enum snapshot_cause cause)
{
    if (cause == SNAPSHOT_AT_EXEC)
        return false;
    if (!cause_is_an_end(cause))
        return cause != SNAPSHOT_FROM_API || publish_reports_the_end();
    return options.snapshot_dir[0] ? options.snapshot_detail == DETAIL_ALL
                                   : strcmp(options.leaks, "stderr") != 0;
}

/* A child that only starts another program must not pay for tracing its parent's heap. */
static bool is_passing_child(void)
{
    bool has_allocated = allocations.stacks == STACKS_NONE || allocations_totals(STACK_EMPTY);
    bool is_costly = heap_used_bytes() > COSTLY_HEAP_BYTES && timeline_elapsed_ns() < PASSING_NS;
    return run.is_forked && (!has_allocated || is_costly);
}

bool publish_is_due(const struct occasion *request)
{
    return run.process.pid == sys_call(SYS_getpid) && !GENC_LOAD(run.has_ended) &&
           (!request->token || request->token != GENC_LOAD(run.answered_token)) &&
           !(request->cause == SNAPSHOT_AT_EXEC && is_passing_child());
}

static void add_process(struct findings *findings, const struct occasion *request)
{
    struct snapshot *snapshot = &findings->snapshot;
    run.process.sequence += request->cause != SNAPSHOT_COUNTERS_ONLY;
    if (!run.process.parent_pid)
        run.process.parent_pid = (uint32_t)sys_call(SYS_getppid);
    struct snapshot_process process = run.process;
    process.elapsed_ns = timeline_elapsed_ns();
    process.cause = request->cause;
    process.signal = (uint32_t)request->signal;
    process.recording = allocations.stacks == STACKS_ALL       ? SNAPSHOT_RECORDED_ALL
                        : allocations.stacks == STACKS_SAMPLED ? SNAPSHOT_RECORDED_SAMPLED
                                                               : SNAPSHOT_RECORDED_NONE;
    process.command_text = snapshot_text(snapshot, command);
    process.failure_text = snapshot_text(snapshot, findings->failure ? findings->failure : "");
    SNAPSHOT_ADD(snapshot, SNAPSHOT_PROCESS, process);
    struct snapshot_counters counters = timeline_counters();
    SNAPSHOT_ADD(snapshot, SNAPSHOT_COUNTERS, counters);
}

static void name_file(char name[NAME_BYTES], uint32_t sequence)
{
    text_format(name, NAME_BYTES, "genc-%u-%lu-%06u" SNAPSHOT_SUFFIX, run.process.pid,
                run.process.start_ns / NS_PER_US, sequence);
}

/* The first one stays, as the baseline for `genc diff`. */
static void drop_old_periodic(const char *directory)
{
    if (!LIST_ADD(&run.periodic, run.process.sequence) ||
        LIST_COUNT(&run.periodic, uint32_t) <= 1 + options.snapshot_keep)
        return;
    uint32_t *sequences = LIST_ITEMS(&run.periodic, uint32_t);
    char name[NAME_BYTES];
    char path[2 * OPTION_PATH_BYTES];
    name_file(name, sequences[1]);
    text_format(path, sizeof path, "%s/%s", directory, name);
    sys_call(SYS_unlinkat, AT_FDCWD, path, 0);
    run.periodic.bytes -= sizeof *sequences;
    memmove(sequences + 1, sequences + 2, run.periodic.bytes - sizeof *sequences);
}

static void save(const struct list *file, enum snapshot_cause cause)
{
    static long last_result;
    char directory[OPTION_PATH_BYTES + 32];
    char name[NAME_BYTES];
    options_expand_path(options.snapshot_dir, directory, sizeof directory);
    name_file(name, run.process.sequence);
    long result = deliver_to_directory(directory, name, file);
    if (result && result != last_result)
        text_print(reporter_error_descriptor(), "genc: cannot write a snapshot in %.*s: %s\n", 300,
                   directory, strerrordesc_np((int)-result));
    last_result = result;
    if (!result && cause == SNAPSHOT_PERIODIC)
        drop_old_periodic(directory);
}

static void report(const struct list *file, const struct findings *findings,
                   enum snapshot_cause cause)
{
    uint64_t count = findings->lost.blocks + findings->bad_free_count;
    /* A clean run still replaces the report of an earlier one. After an exec that failed, the
     * same leaks are not reported again. */
    bool replaces =
        !run.is_forked && cause != SNAPSHOT_AT_EXEC && strcmp(options.leaks, "stderr") != 0;
    if (!findings->failure && count == run.reported_before_exec && (count || !replaces))
        return;
    run.reported_before_exec = cause == SNAPSHOT_AT_EXEC ? count : 0;
    if (!reporter_run(file))
        text_print(reporter_error_descriptor(),
                   "genc: process %u lost %lu bytes in %lu blocks, but the genc command, which "
                   "belongs beside the library or in ../bin, did not write the report\n",
                   run.process.pid, findings->lost.bytes, findings->lost.blocks);
}

static bool has_news(const struct findings *findings)
{
    return findings->failure || findings->lost.blocks || findings->bad_free_count;
}

bool publish(struct findings *findings, const struct occasion *request)
{
    enum snapshot_cause cause = request->cause;
    struct list file = {0};
    add_process(findings, request);
    bool is_whole = snapshot_finish(&findings->snapshot, &file);
    if (request->token) {
        GENC_STORE(run.answered_token, request->token);
        if (is_whole)
            deliver_to_command(request->token, &file);
    } else if (!is_whole && publish_reports_the_end()) {
        text_print(reporter_error_descriptor(), "genc: no memory is left for a snapshot\n");
    } else if (cause != SNAPSHOT_AT_EXEC || !run.is_forked || has_news(findings)) {
        if (options.snapshot_dir[0])
            save(&file, cause);
        if (options.leaks[0] && cause != SNAPSHOT_PERIODIC)
            report(&file, findings, cause);
    }
    if (cause == SNAPSHOT_AT_EXIT || cause == SNAPSHOT_AT_SIGNAL)
        GENC_STORE(run.has_ended, true);
    list_release(&file);
    return is_whole;
}
