#include "gc/collect/marking_copy.h"

#include "base/options.h"
#include "base/sys.h"
#include "gc/collect/policy/clone.h"
#include "gc/collect/verdict.h"
#include "gc/collect/verify.h"
#include "gc/heap/manual.h"
#include "scan/copy/copy_obstacle.h"
#include "scan/copy/saved_roots.h"

static struct clone_progress progress;
static uint64_t began_ns;
static const void *verdict;

/* References are cleared, and dangling pointers honoured, by what is reachable now. */
const char *marking_copy_misfit(void)
{
    if (client_takes_part_in_marking() || manual_malloc_is_on())
        return "the program uses the API";
    return options.free == FREE_DEFER ? "frees are deferred" : NULL;
}

const char *marking_copy_obstacle(const struct cycle_plan *plan)
{
    return marking_copy_misfit() ?: copy_obstacle(plan->facts.headroom_bytes);
}

static const char *save_and_start(process_copy_work *work, struct roots_report *report)
{
    size_t most_bytes = clone_root_limit_bytes(heap_used_bytes());
    if (client_visit_all_roots(saved_roots_add, &most_bytes, false, report) ||
        !saved_roots_are_whole())
        return "the roots cannot be saved";
    if (report->heap_is_altered)
        return "the program has altered pages of the heap";
    if (options.verify)
        verify_note_reachable();
    began_ns = sys_now_ns();
    return process_copy_start(COPY_FOR_CYCLE, work, verdict_open()) ? NULL
                                                                    : "no copy could be made";
}

const char *marking_copy_start(const struct cycle_plan *plan, process_copy_work *work,
                               struct roots_report *report)
{
    progress = (struct clone_progress){.heap_bytes = heap_used_bytes(),
                                       .live_bytes = plan->live_bytes,
                                       .marking_ns = plan->marking_ns};
    const char *failure = save_and_start(work, report);
    saved_roots_release();
    return failure;
}

const char *marking_copy_visit_roots(root_visitor *visit)
{
    saved_roots_visit(visit, NULL);
    return NULL;
}

uint64_t marking_copy_spent_ns(void)
{
    return sys_now_ns() - began_ns;
}

/* The verdict is taken only once the copy is gone, or applying it would duplicate the words. */
const char *marking_copy_await(bool must_end)
{
    if (!process_copy_is_running(COPY_FOR_CYCLE)) {
        verdict = process_copy_result(COPY_FOR_CYCLE);
        return verdict ? NULL : "the copy did not finish";
    }
    size_t grown_bytes = size_minus(heap_used_bytes(), progress.heap_bytes);
    size_t written_bytes = process_copy_written_bytes(COPY_FOR_CYCLE);
    progress.earlier_bytes = progress.extra_bytes;
    progress.extra_bytes = GENC_MAX(grown_bytes, written_bytes);
    progress.open_ns = marking_copy_spent_ns();
    uint64_t wait_ns = clone_wait_ns(&progress);
    if (must_end || wait_ns == CLONE_GIVE_UP)
        return "the program could not wait for the copy";
    if (wait_ns)
        sys_nap(wait_ns);
    return NULL;
}

const void *marking_copy_verdict(void)
{
    return verdict;
}

void marking_copy_end(void)
{
    process_copy_end(COPY_FOR_CYCLE);
    verdict = NULL;
}
