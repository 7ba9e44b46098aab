#include "gc/refs/added_roots.h"

#include "base/array.h"

#include <errno.h>

static struct ARRAY(struct range) ranges;

struct visit {
    root_visitor *visitor;
    void *context;
};

static void report_view(const struct view *view, void *context)
{
    const struct visit *visit = context;
    visit->visitor(
        &(struct root){.kind = ROOT_MAPPING, .name = "[held through genc's API]", .view = *view},
        visit->context);
}

void added_roots_report(const void *start, size_t bytes, root_visitor *visit, void *context)
{
    if (bytes)
        report_view(&(struct view){(uintptr_t)start, start, bytes},
                    &(struct visit){visit, context});
}

bool added_roots_report_range(struct range range, root_visitor *visit, void *context)
{
    return memory_visit(range, report_view, &(struct visit){visit, context});
}

bool added_roots_visit(root_visitor *visit, void *context)
{
    bool complete = true;
    ARRAY_EACH (range, &ranges) {
        /* The address keeps a block that the range is part of. */
        added_roots_report(&range->start, sizeof range->start, visit, context);
        complete &= added_roots_report_range(*range, visit, context);
    }
    return complete;
}

int added_roots_add(struct range range)
{
    return ARRAY_PUSH(&ranges, range) ? 0 : ENOMEM;
}

int added_roots_remove(struct range range)
{
    for (size_t i = ranges.count; i-- > 0;) {
        if (ranges.items[i].start == range.start && ranges.items[i].end == range.end) {
            ranges.items[i] = ranges.items[--ranges.count];
            return 0;
        }
    }
    return ENOENT;
}
