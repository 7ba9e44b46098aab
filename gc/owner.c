#include "gc/owner.h"

#include "gc/collect/collect.h"
#include "gc/collect/log/counters.h"
#include "gc/collect/log/log.h"
#include "gc/heap/reentry.h"

GENC_COLD void owner_report_misuse(const void *pointer, const char *call)
{
    if (heap_lock_depth || reentry_bytes(pointer))
        return;
    struct block block;
    const char *what = "a pointer that is not from malloc";
    if (block_find((uintptr_t)pointer, &block) && block.start != (uintptr_t)pointer)
        what = "a pointer into the middle of a block";
    else if (block_find_exact(pointer, &block))
        what = "an object that belongs to genc";
    else if (heap_holds((uintptr_t)pointer))
        what = "a block that is already free";
    GENC_ADD(counters.bad_frees, 1);
    collect_lock();
    log_line("ignored %s of %s: 0x%lx", call, what, (uintptr_t)pointer);
    collect_unlock();
    client_misused(pointer);
}

GENC_COLD bool owner_ask_watchers(struct block block, bool release)
{
    collect_lock();
    bool allowed = client_may_free(block);
    if (allowed && release) {
        client_released(block, RELEASE_FREED);
        word_set_state(block.word, word_load_state(block.word) & ~STATE_WATCHED);
    }
    collect_unlock();
    return allowed;
}
