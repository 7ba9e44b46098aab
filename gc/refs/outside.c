#include "gc/refs/outside.h"

#include "gc/collect/collect.h"
#include "gc/refs/fate.h"

#include <errno.h>

/* All the address space there is. With the total below this, pacing cannot overflow. */
#define MAX_TOTAL_BYTES ((size_t)1 << 56)

static size_t total_bytes;

static void account(ptrdiff_t bytes)
{
    total_bytes += (size_t)bytes;
    collect_add_outside(bytes);
}

size_t outside_total_bytes(void)
{
    return total_bytes;
}

static enum fate judge(struct watch *watch)
{
    enum fate fate = fate_of(watch->target);
    if (fate == FATE_GONE)
        account(-(ptrdiff_t)watch->outside_bytes);
    return fate;
}

void outside_sift(bool full)
{
    watch_sift(WATCH_OUTSIDE, full, judge);
}

void outside_end(struct watch *watch)
{
    account(-(ptrdiff_t)watch->outside_bytes);
    watch_remove(watch);
}

int outside_set(struct block block, size_t bytes)
{
    if (bytes > MAX_TOTAL_BYTES - total_bytes)
        return EINVAL;
    struct watch *watch = watch_find(block, WATCH_OUTSIDE);
    if (!bytes) {
        if (watch)
            outside_end(watch);
        return 0;
    }
    if (!watch && !(watch = watch_add(WATCH_OUTSIDE, &block)))
        return ENOMEM;
    account((ptrdiff_t)(bytes - watch->outside_bytes));
    watch->outside_bytes = bytes;
    return 0;
}
