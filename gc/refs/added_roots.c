#include "gc/refs/added_roots.h"

#include "base/own.h"
#include "base/window.h"
#include "gc/collect/collect.h"
#include "gc/refs/fail.h"
#include "gc/refs/refs.h"
#include "genc.h"

#include <errno.h>

static struct own_buffer ranges;
static size_t range_count;

struct visit {
    root_visitor *visitor;
    void *context;
};

static void report_view(const struct view *view, void *context)
{
    const struct visit *visit = context;
    visit->visitor(&(struct root){.kind = ROOT_MAPPING, .name = "[genc.h]", .view = *view},
                   visit->context);
}

void added_roots_report(const void *start, size_t bytes, root_visitor *visit, void *context)
{
    if (bytes)
        report_view(&(struct view){(uintptr_t)start, start, bytes},
                    &(struct visit){visit, context});
}

bool added_roots_visit(root_visitor *visit, void *context)
{
    bool complete = true;
    for (size_t i = 0; i < range_count; i++) {
        const struct range *range = (const struct range *)ranges.data + i;
        /* The address keeps a block that the range is part of. */
        added_roots_report(&range->start, sizeof range->start, visit, context);
        complete &= memory_visit(*range, report_view, &(struct visit){visit, context});
    }
    return complete;
}

/* Each of these returns an errno value. */

static int add(struct range range)
{
    if (!own_reserve(&ranges, (range_count + 1) * sizeof range))
        return ENOMEM;
    ((struct range *)ranges.data)[range_count++] = range;
    return 0;
}

static int take_away(struct range range)
{
    struct range *all = ranges.data;
    for (size_t i = range_count; i-- > 0;) {
        if (all[i].start == range.start && all[i].end == range.end) {
            all[i] = all[--range_count];
            return 0;
        }
    }
    return ENOENT;
}

static int exclude(struct range range)
{
    if (range_bytes(range_overlap(range, window_heap())))
        return EINVAL;
    return roots_exclude(range) ? 0 : ENOMEM;
}

static int include(struct range range)
{
    return roots_include(range) ? 0 : ENOMEM;
}

static int change(int (*apply)(struct range range), const void *start, size_t size)
{
    struct range range = {(uintptr_t)start, (uintptr_t)start + size};
    if (!start || range.end < range.start || size > PTRDIFF_MAX)
        return refs_fail(EINVAL);
    if (!refs_start())
        return -1;
    collect_lock();
    int error = size ? apply(range) : 0;
    collect_unlock();
    return error ? refs_fail(error) : 0;
}

int genc_roots_add(const void *start, size_t size)
{
    return change(add, start, size);
}

int genc_roots_remove(const void *start, size_t size)
{
    return change(take_away, start, size);
}

int genc_roots_exclude(const void *start, size_t size)
{
    return change(exclude, start, size);
}

int genc_roots_include(const void *start, size_t size)
{
    return change(include, start, size);
}
