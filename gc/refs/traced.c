#include "gc/refs/traced.h"

#include "base/array.h"
#include "base/check.h"
#include "gc/refs/added_roots.h"
#include "gc/refs/fate.h"
#include "genc_runtime.h"
#include "scan/stop/world.h"

/* Where the words go that a tracer names. On genc's own stack, since they must not be roots. */
struct sink {
    root_visitor *visit;
    void *context;
    struct range ignored;
    size_t count;
    const void *words[256];
};

static struct sink *sink;
static bool is_incomplete;
static struct byte_array called; /* by place in the table; if it cannot grow, calls are repeated */

static void flush(void)
{
    added_roots_report(sink->words, sink->count * sizeof *sink->words, sink->visit, sink->context);
    sink->count = 0;
}

static void open_sink(struct sink *opened, root_visitor *visit, void *context)
{
    GENC_ASSERT(world_is_stopped() && !sink);
    sink = opened;
    sink->visit = visit;
    sink->context = context;
    sink->ignored = (struct range){0};
    sink->count = 0;
}

static void close_sink(void)
{
    flush();
    sink = NULL;
}

void genc_trace(const void *word)
{
    if (!sink || range_holds(sink->ignored, (uintptr_t)word))
        return;
    sink->words[sink->count++] = word;
    if (sink->count == GENC_COUNT(sink->words))
        flush();
}

void genc_trace_range(const void *start, size_t size)
{
    struct range range = {(uintptr_t)start, (uintptr_t)start + size};
    if (sink && size && !added_roots_report_range(range, sink->visit, sink->context))
        is_incomplete = true;
}

static void mark_root(const struct root *root, void *unused)
{
    (void)unused;
    mark_view(&root->view);
}

void traced_forget(void)
{
    ARRAY_CLEAR(&called);
    is_incomplete = false;
}

static void call_once(const struct watch *watch)
{
    size_t index = (size_t)(watch - watch_at(WATCH_TRACER, 0));
    if (index < called.count || ARRAY_RESIZE(&called, watch_tables[WATCH_TRACER].count)) {
        if (called.items[index])
            return;
        called.items[index] = true;
    }
    watch->run((void *)watch->target, watch->data);
}

void traced_mark(const struct watch *watch)
{
    struct sink own;
    open_sink(&own, mark_root, NULL);
    call_once(watch);
    close_sink();
}

bool traced_mark_all(void)
{
    struct sink own;
    bool any_is_unmarked = false;
    open_sink(&own, mark_root, NULL);
    FOR_EACH_WATCH (watch, WATCH_TRACER, true) {
        if (fate_is_marked(watch->target))
            call_once(watch);
        else
            any_is_unmarked = true;
    }
    close_sink();
    return any_is_unmarked;
}

void traced_mark_contents(const struct watch *watch, bool ignores_self)
{
    struct sink own;
    open_sink(&own, mark_root, NULL);
    if (ignores_self)
        own.ignored =
            (struct range){watch->target, watch->target + block_at(watch->target).slot_bytes};
    watch->run((void *)watch->target, watch->data);
    close_sink();
}

void traced_visit_roots(void (*trace_roots)(void), root_visitor *visit, void *context)
{
    struct sink own;
    open_sink(&own, visit, context);
    trace_roots();
    close_sink();
}

bool traced_is_complete(void)
{
    return !is_incomplete;
}
