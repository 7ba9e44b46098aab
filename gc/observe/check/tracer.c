#include "gc/observe/check/tracer.h"

#include "base/own.h"
#include "gc/collect/mark/layout.h"
#include "gc/collect/state/client.h"
#include "scan/copy/saved_roots.h"
#include "scan/modules/modules.h"

enum { PREFETCH_DISTANCE = 8, NEAR_MODULES = 16 };

static const char no_memory[] = "no memory for tracing";

struct scan {
    struct tracer *tracer;
    struct tracer_edge edge;
    const struct layout *layout;
    uintptr_t start; /* of a typed block */
    bool defers;
};

void tracer_open(struct tracer *tracer)
{
    *tracer = (struct tracer){.marks_bytes = words_number_limit() * sizeof(uint32_t)};
    dead_words_measure(&tracer->dead_words);
    tracer->marks = own_map(tracer->marks_bytes);
    if (!tracer->marks)
        tracer->failure = no_memory;
}

void tracer_close(struct tracer *tracer)
{
    own_unmap(tracer->marks, tracer->marks_bytes);
    ARRAY_RELEASE(&tracer->deferred);
    ARRAY_RELEASE(&tracer->level);
    ARRAY_RELEASE(&tracer->queue);
}

GENC_INLINE void mark_and_queue(struct tracer *tracer, struct block block, size_t bytes,
                                uint32_t mark)
{
    unsigned site = word_site(*block.word);
    *tracer_mark(tracer, block) = mark;
    if (site == SITE_ATOMIC || (bytes < sizeof(uintptr_t) && !tracer->search))
        return;
    bool is_plain = site != SITE_TYPED && block.slot_bytes < PAGE_BYTES;
    struct tracer_pending pending = {block.start, mark, is_plain ? (uint32_t)bytes : 0};
    if (!ARRAY_PUSH(&tracer->queue, pending))
        tracer->failure = no_memory;
}

/* What `new T[0]` returns is the end of a block that holds only the count. */
static bool is_empty_array(struct block block, size_t bytes, uintptr_t value)
{
    return bytes == sizeof(size_t) && value == block.start + bytes && !*(const size_t *)block.start;
}

GENC_INLINE void follow(struct scan *scan, uintptr_t value, uintptr_t source)
{
    struct tracer *tracer = scan->tracer;
    struct block to;
    if (!block_find(value, &to) || *tracer_mark(tracer, to) >= MARK_ENCODED ||
        word_site(*to.word) == SITE_FREED)
        return;
    struct allocation allocation = allocation_of(to);
    size_t bytes = allocation_extent(to, allocation);
    if ((value != to.start && value - to.start >= bytes && !is_empty_array(to, bytes, value)) ||
        (scan->layout && !layout_has_pointer_at(scan->layout, source - scan->start)) ||
        (scan->edge.root && dead_words_hold(&tracer->dead_words, scan->edge.root, source)))
        return;
    if (scan->edge.root && scan->defers) {
        if (!ARRAY_PUSH(&tracer->deferred,
                        (struct tracer_deferred){*scan->edge.root, value, source}))
            tracer->failure = no_memory;
        return;
    }
    scan->edge.source = source;
    scan->edge.to = to;
    scan->edge.allocation = allocation;
    uint32_t mark = tracer->visit(&scan->edge, tracer->context);
    if (mark)
        mark_and_queue(tracer, to, bytes, mark);
}

static void scan_view(const struct view *view, void *context)
{
    struct scan *scan = context;
    const struct range blocks = heap_range();
    uintptr_t value;
    /* In a search, what roots and live blocks plainly point to is marked already. */
    bool is_done = scan->tracer->search && (scan->edge.root || scan->edge.from_mark >= MARK_LIVE);
    for (size_t offset = -view->address % sizeof value;
         !is_done && offset + sizeof value <= view->size; offset += sizeof value) {
        memcpy(&value, view->bytes + offset, sizeof value);
        if (range_holds(blocks, value))
            follow(scan, value, view->address + offset);
    }
    if (GENC_UNLIKELY(scan->tracer->search) && !scan->layout)
        scan->tracer->search(view, scan->edge.root, scan->tracer->context);
}

static GENC_NOINLINE void scan_with_care(struct scan scan, uintptr_t start)
{
    struct block block;
    if (!block_find(start, &block))
        return;
    scan.layout = layout_of(block);
    scan.start = start;
    size_t bytes = allocation_extent(block, allocation_of(block));
    if (!memory_visit((struct range){start, start + bytes}, scan_view, &scan))
        scan.tracer->failure = "a block could not be read";
}

GENC_INLINE void scan_pending(struct scan *scan, struct tracer_pending pending)
{
    scan->edge.from_mark = pending.mark;
    if (pending.plain_bytes)
        scan_view(&(struct view){pending.start, (const void *)pending.start, pending.plain_bytes},
                  scan);
    else
        scan_with_care(*scan, pending.start);
}

static void scan_level(struct tracer *tracer, struct scan *scan)
{
    struct tracer_queue level = tracer->queue;
    tracer->queue = tracer->level;
    tracer->queue.count = 0;
    tracer->level = level;
    for (size_t i = 0; i < level.count; i++) {
        if (i + PREFETCH_DISTANCE < level.count)
            __builtin_prefetch((const void *)level.items[i + PREFETCH_DISTANCE].start);
        scan_pending(scan, level.items[i]);
    }
}

bool tracer_drain(struct tracer *tracer)
{
    bool has_work = tracer->queue.count;
    struct scan scan = {.tracer = tracer};
    while (tracer->queue.count && !tracer->failure && !tracer->is_satisfied) {
        if (tracer->is_breadth_first)
            scan_level(tracer, &scan);
        else
            scan_pending(&scan, tracer->queue.items[--tracer->queue.count]);
    }
    return has_work && !tracer->failure;
}

static void scan_root(const struct root *root, void *tracer)
{
    bool defers = root->kind == ROOT_REGISTERS || root->kind == ROOT_STACK;
    scan_view(&root->view, &(struct scan){.tracer = tracer, .edge.root = root, .defers = defers});
}

static void scan_root_at_once(const struct root *root, void *context)
{
    struct tracer *tracer = context;
    if (!tracer->is_satisfied)
        scan_view(&root->view, &(struct scan){.tracer = tracer, .edge.root = root});
}

void tracer_from_near_roots(struct tracer *tracer)
{
    struct range data[NEAR_MODULES];
    if (tracer->failure)
        return;
    roots_glance(data, modules_list_data(data, GENC_COUNT(data)), scan_root_at_once, tracer);
    tracer_drain(tracer);
    memory_release();
}

const char *tracer_visit_roots(root_visitor *visit, void *context, struct roots_report *report)
{
    client_visit_roots(visit, context, false);
    client_visit_kept(visit, context);
    return roots_visit_precisely(visit, context, report);
}

void tracer_from_roots(struct tracer *tracer)
{
    struct roots_report report;
    if (tracer->failure)
        return;
    const char *failure = NULL;
    if (tracer->has_saved_roots)
        saved_roots_visit(scan_root, tracer);
    else
        failure = tracer_visit_roots(scan_root, tracer, &report);
    if (failure)
        tracer->failure = failure;
    tracer_drain(tracer);
    ARRAY_EACH (each, &tracer->deferred) {
        struct view view = {each->source, (const void *)&each->value, sizeof each->value};
        scan_view(&view, &(struct scan){.tracer = tracer, .edge.root = &each->root});
    }
    tracer->deferred.count = 0;
    tracer_drain(tracer);
}

void tracer_add(struct tracer *tracer, struct block block, uint32_t mark)
{
    mark_and_queue(tracer, block, allocation_extent(block, allocation_of(block)), mark);
}

void tracer_from_block(struct tracer *tracer, struct block block, uint32_t mark)
{
    tracer_add(tracer, block, mark);
    tracer_drain(tracer);
}
