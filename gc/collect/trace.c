#include "gc/collect/trace.h"

#include "gc/collect/mark/layout.h"
#include "gc/collect/mark/pointer.h"
#include "gc/collect/state/client.h"
#include "gc/heap/word_arrays.h"

#include <string.h>

static const char no_memory[] = "no memory for tracing";

struct scan {
    struct trace *trace;
    struct trace_edge edge;
    const struct layout *layout;
};

void trace_open(struct trace *trace, trace_filter *filter, void *context)
{
    *trace = (struct trace){
        .filter = filter, .context = context, .marks_bytes = words_number_limit() / 8};
    trace->marks = own_map(trace->marks_bytes);
    if (!trace->marks)
        trace->failure = no_memory;
}

void trace_close(struct trace *trace)
{
    own_unmap(trace->marks, trace->marks_bytes);
    ARRAY_RELEASE(&trace->queue);
}

bool trace_is_marked(const struct trace *trace, struct block block)
{
    size_t number = words_number(block.word);
    return trace->marks[number / 64] >> number % 64 & 1;
}

void trace_block(struct trace *trace, struct block block)
{
    size_t number = words_number(block.word);
    trace->marks[number / 64] |= (uint64_t)1 << number % 64;
    if (trace->queue.count == trace->queue.capacity && trace->head > trace->queue.count / 2) {
        ARRAY_SPLICE(&trace->queue, 0, trace->head, NULL, 0);
        trace->head = 0;
    }
    if (!ARRAY_PUSH(&trace->queue, block.start))
        trace->failure = no_memory;
}

static void scan_view(const struct view *view, void *context)
{
    struct scan *scan = context;
    struct trace *trace = scan->trace;
    struct trace_edge *edge = &scan->edge;
    const unsigned char *window_bytes = view->bytes + POINTER_WINDOW_BYTE;
    for (size_t offset = 0; offset + POINTER_BYTES <= view->size; offset++) {
        const unsigned char *found = memchr(window_bytes + offset, pointer_window_byte(),
                                            view->size - (POINTER_BYTES - 1) - offset);
        if (!found)
            return;
        offset = (size_t)(found - window_bytes);
        edge->source = view->address + offset;
        if (scan->layout && !layout_has_pointer_at(scan->layout, edge->source - edge->from.start))
            continue;
        memcpy(&edge->value, view->bytes + offset, sizeof edge->value);
        struct block targets[2];
        size_t count = pointer_targets(edge->value, edge->source, targets);
        for (size_t i = 0; i < count; i++) {
            edge->to = targets[i];
            if (trace->filter(edge, trace->context) && !trace_is_marked(trace, edge->to))
                trace_block(trace, edge->to);
        }
    }
}

static void scan_root(const struct root *root, void *trace)
{
    scan_view(&root->view, &(struct scan){.trace = trace, .edge.root = root});
}

void trace_roots(struct trace *trace, struct roots_report *report)
{
    const char *failure =
        trace->failure ? NULL : client_visit_all_roots(scan_root, trace, false, report);
    if (failure)
        trace->failure = failure;
}

void trace_drain(struct trace *trace)
{
    while (trace->head < trace->queue.count && !trace->failure) {
        struct scan scan = {.trace = trace};
        struct block *block = &scan.edge.from;
        if (!block_find(trace->queue.items[trace->head++], block) ||
            word_site(*block->word) == SITE_ATOMIC)
            continue;
        scan.layout = layout_of(*block);
        struct range range = {block->start, block->start + block->slot_bytes};
        if (block->slot_bytes < PAGE_BYTES)
            scan_view(&(struct view){range.start, (const void *)range.start, block->slot_bytes},
                      &scan);
        else if (!memory_visit(range, scan_view, &scan))
            trace->failure = "a block could not be read";
    }
}
