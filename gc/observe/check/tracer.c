#include "gc/observe/check/tracer.h"

#include "gc/collect/client.h"
#include "gc/collect/mark/layout.h"
#include "scan/modules/modules.h"

enum { PREFETCH_DISTANCE = 8, GLANCE_MODULES = 16 };

static const char no_memory[] = "no memory for tracing";

/* A block that is yet to be scanned. */
struct pending {
    uintptr_t start;
    uint32_t mark;
    uint32_t plain_bytes; /* 0 if it is typed, or long enough for the program to protect a page */
};

/* A pointer in a register or on a stack. */
struct passing {
    struct root root;
    uintptr_t value, source;
};

struct scan {
    struct tracer *tracer;
    struct tracer_edge edge;
    const struct layout *layout;
    uintptr_t start; /* of a typed block */
    bool defers;
};

void tracer_open(struct tracer *tracer, void *context)
{
    *tracer =
        (struct tracer){.context = context, .marks_bytes = words_number_limit() * sizeof(uint32_t)};
    tracer->marks = own_map(tracer->marks_bytes);
    if (!tracer->marks)
        tracer->failure = no_memory;
}

void tracer_close(struct tracer *tracer)
{
    own_unmap(tracer->marks, tracer->marks_bytes);
    list_release(&tracer->passing);
    list_release(&tracer->queue);
    list_release(&tracer->next_queue);
}

GENC_INLINE void mark_and_queue(struct tracer *tracer, struct block block, size_t bytes,
                                uint32_t mark)
{
    unsigned site = word_site(*block.word);
    tracer->marks[words_number(block.word)] = mark;
    if (site == SITE_ATOMIC || bytes < sizeof(uintptr_t))
        return;
    bool is_plain = site != SITE_TYPED && block.slot_bytes < PAGE_BYTES;
    struct pending pending = {block.start, mark, is_plain ? (uint32_t)bytes : 0};
    if (!LIST_ADD(&tracer->next_queue, pending))
        tracer->failure = no_memory;
}

GENC_INLINE void follow(struct scan *scan, uintptr_t value, uintptr_t source)
{
    struct tracer *tracer = scan->tracer;
    struct block to;
    if (!block_find(value, &to) || tracer_mark_of(tracer, to) >= tracer->level ||
        word_site(*to.word) == SITE_FREED)
        return;
    struct allocation record = allocation_of_any(to);
    if ((value != to.start && value - to.start >= record.bytes) ||
        (scan->layout && !layout_has_pointer_at(scan->layout, source - scan->start)))
        return;
    if (scan->defers) {
        struct passing passing = {*scan->edge.root, value, source};
        if (!LIST_ADD(&tracer->passing, passing))
            tracer->failure = no_memory;
        return;
    }
    scan->edge.source = source;
    scan->edge.to = to;
    scan->edge.record = record;
    uint32_t mark = tracer->visit(&scan->edge, tracer->context);
    if (mark)
        mark_and_queue(tracer, to, record.bytes, mark);
}

static void scan_view(const struct view *view, void *scan)
{
    const struct range blocks = {heap.start, heap.start + heap.bytes};
    uintptr_t value;
    for (size_t offset = -view->address % sizeof value; offset + sizeof value <= view->size;
         offset += sizeof value) {
        memcpy(&value, view->bytes + offset, sizeof value);
        if (range_holds(blocks, value))
            follow(scan, value, view->address + offset);
    }
}

static GENC_NOINLINE void scan_with_care(struct scan scan, uintptr_t start)
{
    struct block block;
    if (!block_find(start, &block))
        return;
    scan.layout = layout_of(block);
    scan.start = start;
    if (!memory_visit((struct range){start, start + allocation_of_any(block).bytes}, scan_view,
                      &scan))
        scan.tracer->failure = "a block could not be read";
}

GENC_INLINE void scan_pending(struct scan *scan, struct pending pending)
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
    struct list level = tracer->next_queue;
    tracer->next_queue = tracer->queue;
    tracer->next_queue.bytes = 0;
    tracer->queue = level;
    const struct pending *end = LIST_ITEMS(&level, struct pending) + level.bytes / sizeof *end;
    for (const struct pending *next = level.buffer.data; next < end; next++) {
        if (end - next > PREFETCH_DISTANCE)
            __builtin_prefetch((const void *)next[PREFETCH_DISTANCE].start);
        scan_pending(scan, *next);
    }
}

static void drain(struct tracer *tracer)
{
    struct scan scan = {.tracer = tracer};
    struct list *queue = &tracer->next_queue;
    while (queue->bytes && !tracer->failure && !tracer->is_satisfied) {
        if (tracer->is_breadth_first) {
            scan_level(tracer, &scan);
        } else {
            queue->bytes -= sizeof(struct pending);
            scan_pending(&scan,
                         LIST_ITEMS(queue, struct pending)[queue->bytes / sizeof(struct pending)]);
        }
    }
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

void tracer_from_glance(struct tracer *tracer)
{
    struct range data[GLANCE_MODULES];
    if (tracer->failure)
        return;
    roots_glance(data, modules_list_data(data, GENC_COUNT(data)), scan_root_at_once, tracer);
    drain(tracer);
    memory_release();
}

void tracer_from_roots(struct tracer *tracer)
{
    struct roots_report report;
    if (tracer->failure)
        return;
    client_visit_roots(scan_root, tracer, false);
    client_visit_kept(scan_root, tracer);
    const char *failure = roots_visit_precisely(scan_root, tracer, &report);
    if (failure)
        tracer->failure = failure;
    drain(tracer);
    for (uint32_t i = 0; i < LIST_COUNT(&tracer->passing, struct passing); i++) {
        const struct passing *each = LIST_ITEMS(&tracer->passing, struct passing) + i;
        struct view view = {each->source, (const void *)&each->value, sizeof each->value};
        scan_view(&view, &(struct scan){.tracer = tracer, .edge.root = &each->root});
    }
    drain(tracer);
}

void tracer_from_block(struct tracer *tracer, struct block block, uint32_t mark)
{
    mark_and_queue(tracer, block, allocation_of_any(block).bytes, mark);
    drain(tracer);
}
