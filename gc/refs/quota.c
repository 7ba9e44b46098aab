#include "gc/refs/quota.h"

#include "gc/collect/collect.h"
#include "gc/heap/pages.h"
#include "gc/heap/span.h"
#include "genc_runtime.h"

static size_t limit_bytes;

/* Nothing counts malloc blocks as they come and go, so this is from when the limit was last met. */
static size_t malloc_bytes;

void genc_runtime_set_limit(size_t size)
{
    GENC_STORE(limit_bytes, size);
}

static void count_malloc_bytes(void)
{
    size_t bytes = 0;
    pages_lock();
    FOR_EACH_SPAN (span) {
        const struct unit *unit = span_unit(span);
        for (size_t slot = span_slot_count(span); slot-- > 0;)
            bytes += word_site(GENC_LOAD(unit->words[slot])) >= SITE_MALLOC ? unit->slot_bytes : 0;
    }
    pages_unlock();
    GENC_STORE(malloc_bytes, bytes);
}

static bool fits(size_t bytes)
{
    size_t used_bytes = size_minus(heap_used_bytes(), GENC_LOAD(malloc_bytes));
    return bytes <= size_minus(GENC_LOAD(limit_bytes), used_bytes);
}

bool quota_admits(size_t bytes)
{
    if (!GENC_LOAD(limit_bytes) || fits(bytes))
        return true;
    collect_now(PLAN_FULL, "limit");
    count_malloc_bytes();
    return fits(bytes);
}
