/* Joins ascending pages into runs. */
#pragma once

#include "base/range.h"

struct runs {
    range_visitor *visit;
    void *context;
    struct range pending;
};

static inline void runs_finish(struct runs *runs)
{
    if (range_bytes(runs->pending))
        runs->visit(runs->pending, runs->context);
    runs->pending.start = runs->pending.end;
}

static inline void runs_add_page(struct runs *runs, uintptr_t page)
{
    if (page != runs->pending.end) {
        runs_finish(runs);
        runs->pending.start = page;
    }
    runs->pending.end = page + PAGE_BYTES;
}
