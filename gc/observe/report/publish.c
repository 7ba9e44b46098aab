#include "gc/observe/report/publish.h"

#include "base/check.h"
#include "base/options.h"
#include "base/sys.h"
#include "base/text.h"
#include "gc/observe/record/allocations.h"
#include "gc/observe/record/timeline.h"
#include "gc/observe/report/deliver.h"
#include "gc/observe/report/figures.h"
#include "gc/observe/report/folder.h"
#include "gc/observe/report/own_rules.h"
#include "gc/observe/report/reporter.h"
#include "gc/observe/report/run.h"
#include "scan/modules/segments.h"
#include "scan/stop/world.h"

#define COSTLY_HEAP_BYTES (4 * MIB)
#define PASSING_NS NS_PER_S
enum { NAME_BYTES = 96 };

/* Changed only inside world_enter. */
static struct {
    uint32_t sequence;
    bool has_ended;
    uint64_t answered_token;
    uint64_t reported_before_exec;   /* lost blocks and bad frees */
    struct ARRAY(uint32_t) periodic; /* the sequence numbers of the files that remain */
} state;

void publish_after_fork(void)
{
    ARRAY_RELEASE(&state.periodic);
    memset(&state, 0, sizeof state);
}

void publish_go_on(void)
{
    GENC_STORE(state.has_ended, false);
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
    return run_current()->is_forked && (!has_allocated || is_costly);
}

bool publish_is_due(const struct occasion *request)
{
    return run_is_own() && !GENC_LOAD(state.has_ended) &&
           (!request->token || request->token != GENC_LOAD(state.answered_token)) &&
           !(request->cause == SNAPSHOT_AT_EXEC && is_passing_child());
}

static uint32_t text_or_empty(struct snapshot *snapshot, const char *text)
{
    return snapshot_text(snapshot, text ? text : "");
}

static void add_process(struct findings *findings, const struct occasion *request)
{
    static const uint8_t recordings[] = {[STACKS_NONE] = SNAPSHOT_RECORDED_NONE,
                                         [STACKS_SAMPLED] = SNAPSHOT_RECORDED_SAMPLED,
                                         [STACKS_ALL] = SNAPSHOT_RECORDED_ALL};
    struct snapshot *snapshot = &findings->snapshot;
    const struct run *run = run_current();
    state.sequence += request->cause != SNAPSHOT_COUNTERS_ONLY;
    figures_add(snapshot);
    struct snapshot_process process = {
        .start_ns = run->start_ns,
        .elapsed_ns = timeline_elapsed_ns(),
        .pid = run->pid,
        .parent_pid = run->parent_pid ? run->parent_pid
                                      : (uint32_t)(findings->is_copied ? findings->parent_pid
                                                                       : sys_call(SYS_getppid)),
        .sequence = state.sequence,
        .cause = request->cause,
        .signal = (uint32_t)request->signal,
        .recording = recordings[allocations.stacks],
        .command_text = snapshot_text(snapshot, run->command),
        .failure_text = text_or_empty(snapshot, findings->failure),
        .executable_text = snapshot_text(snapshot, run_executable()),
        .suppressions_text = findings->lost.blocks ? snapshot_text(snapshot, own_rules_get()) : 0,
        .imprecision_text = text_or_empty(snapshot, modules_imprecision()),
        .is_profiled = allocations.is_profiled,
    };
    SNAPSHOT_ADD(snapshot, SNAPSHOT_PROCESS, process);
}

static void name_file(char name[NAME_BYTES], uint32_t sequence)
{
    text_format(name, NAME_BYTES, "genc-%u-%lu-%06u" SNAPSHOT_SUFFIX, run_current()->pid,
                run_current()->start_ns / NS_PER_US, sequence);
}

/* The first one stays, as the baseline for `genc diff`. */
static void drop_old_periodic(void)
{
    if (!ARRAY_PUSH(&state.periodic, state.sequence) ||
        state.periodic.count <= 1 + options.snapshot_keep)
        return;
    char name[NAME_BYTES];
    name_file(name, state.periodic.items[1]);
    folder_remove(name);
    ARRAY_SPLICE(&state.periodic, 1, 1, NULL, 0);
}

static void save(const struct byte_array *file, enum snapshot_cause cause)
{
    static long last_result;
    char name[NAME_BYTES];
    name_file(name, state.sequence);
    long result = folder_save(name, file);
    if (result && result != last_result) {
        char directory[OPTION_PATH_BYTES];
        options_expand_path(options.snapshot_dir, directory, sizeof directory);
        text_print(reporter_error_descriptor(), "genc: cannot write a snapshot in %.*s: %s\n", 300,
                   directory, strerrordesc_np((int)-result));
    }
    last_result = result;
    if (!result && cause == SNAPSHOT_PERIODIC)
        drop_old_periodic();
}

static void report(const struct byte_array *file, const struct findings *findings,
                   enum snapshot_cause cause)
{
    uint64_t count = findings->lost.blocks + findings->bad_free_count;
    /* A clean run still replaces the report of an earlier one. After an exec that failed, the
     * same leaks are not reported again. */
    bool replaces = !run_current()->is_forked && cause != SNAPSHOT_AT_EXEC &&
                    strcmp(options.leaks, "stderr") != 0;
    if (!findings->failure && count == state.reported_before_exec && (count || !replaces))
        return;
    state.reported_before_exec = cause == SNAPSHOT_AT_EXEC ? count : 0;
    if (!reporter_run(file))
        text_print(reporter_error_descriptor(),
                   "genc: process %u lost %lu bytes in %lu blocks, but the genc command, which "
                   "belongs beside the library or in ../bin, did not write the report\n",
                   run_current()->pid, findings->lost.bytes, findings->lost.blocks);
}

static bool has_news(const struct findings *findings)
{
    return findings->failure || findings->lost.blocks || findings->bad_free_count;
}

bool publish_make_file(struct findings *findings, const struct occasion *request,
                       struct byte_array *file)
{
    add_process(findings, request);
    return snapshot_finish(&findings->snapshot, file);
}

void publish_count_copied(void)
{
    state.sequence++;
}

void publish_answer(uint64_t token, const struct byte_array *file)
{
    GENC_STORE(state.answered_token, token);
    if (file)
        deliver_to_command(token, file);
}

bool publish(struct findings *findings, const struct occasion *request)
{
    GENC_ASSERT(world_is_entered_here());
    enum snapshot_cause cause = request->cause;
    struct byte_array file = {0};
    bool is_whole = publish_make_file(findings, request, &file);
    if (request->token) {
        publish_answer(request->token, is_whole ? &file : NULL);
    } else if (!is_whole && publish_reports_the_end()) {
        text_print(reporter_error_descriptor(), "genc: no memory is left for a snapshot\n");
    } else if (cause != SNAPSHOT_AT_EXEC || !run_current()->is_forked || has_news(findings)) {
        if (options.snapshot_dir[0])
            save(&file, cause);
        if (options.leaks[0] && cause != SNAPSHOT_PERIODIC)
            report(&file, findings, cause);
    }
    if (cause == SNAPSHOT_AT_EXIT || cause == SNAPSHOT_AT_SIGNAL)
        GENC_STORE(state.has_ended, true);
    ARRAY_RELEASE(&file);
    return is_whole;
}
