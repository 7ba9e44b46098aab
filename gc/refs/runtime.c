#include "gc/refs/runtime.h"

#include "gc/heap/manual.h"
#include "gc/refs/added_roots.h"
#include "gc/refs/managed.h"
#include "gc/refs/traced.h"
#include "scan/modules/abi.h"
#include "scan/stop/world.h"

#include <errno.h>

static struct genc_runtime runtime;
static bool is_started;

int runtime_start(const struct genc_runtime *hooks, bool narrows)
{
    if (is_started)
        return EBUSY;
    runtime = *hooks;
    __atomic_store_n(&is_started, true, __ATOMIC_RELEASE);
    if (narrows) {
        manual_malloc_begin();
        roots_narrow();
    }
    return 0;
}

bool runtime_permits_cycle(void)
{
    return !__atomic_load_n(&is_started, __ATOMIC_ACQUIRE) ||
           (managed_may_collect && (!runtime.may_collect || runtime.may_collect()));
}

void runtime_before_cycle(const struct cycle_facts *facts)
{
    if (runtime.on_start)
        runtime.on_start(facts->full);
}

void runtime_after_cycle(void)
{
    if (runtime.on_end)
        runtime.on_end();
}

/* A stack may lie in a malloc block, which is not scanned as such. */
static bool visit_stack_block(uintptr_t inside, root_visitor *visit, void *context)
{
    struct block block;
    if (!block_find(inside, &block))
        return true;
    uintptr_t start = GENC_MAX(inside - ABI_RED_ZONE_BYTES, block.start);
    return added_roots_report_range((struct range){start, block.start + block.slot_bytes}, visit,
                                    context);
}

bool runtime_visit_roots(root_visitor *visit, void *context)
{
    /* A leak check comes at any moment, when the program's tracer might not be safe. */
    if (runtime.trace_roots && managed_may_collect)
        traced_visit_roots(runtime.trace_roots, visit, context);
    bool complete = true;
    size_t count = 0;
    for (const struct stopped_thread *thread = world_threads(&count);
         manual_malloc_is_on() && count--; thread++) {
        complete &= visit_stack_block(abi_stack_pointer(thread->context), visit, context);
    }
    return complete;
}
