#include "gc/observe/record/recorder.h"

#include "base/options.h"
#include "base/own.h"
#include "base/section.h"
#include "gc/observe/record/allocations.h"

#include <pthread.h>

GENC_THREAD_LOCAL struct recorder *recorder_at_hand;
static GENC_THREAD_LOCAL struct recorder *thread_own;
static GENC_THREAD_LOCAL bool has_had_own;

/* Under the call tree's lock. */
static struct recorder *all, *spares;
static pthread_key_t exit_key;
static bool has_exit_key;

static void make_spare(struct recorder *recorder)
{
    heap_lock(&calltree.lock);
    recorder->next_spare = spares;
    spares = recorder;
    heap_unlock(&calltree.lock);
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    struct recorder *recorder = recorder_at_hand;
    recorder_at_hand = NULL;
    thread_own = NULL;
    if (recorder)
        make_spare(recorder);
}

static struct recorder *borrow(void)
{
    struct recorder *own = recorder_at_hand;
    recorder_at_hand = NULL;
    GENC_ORDER();
    if (own)
        return own;
    if (heap_lock_depth)
        return NULL;
    heap_lock(&calltree.lock);
    has_exit_key = has_exit_key || pthread_key_create(&exit_key, on_thread_exit) == 0;
    struct recorder *recorder = spares;
    if (recorder) {
        spares = recorder->next_spare;
    } else {
        recorder = own_map(sizeof *recorder);
        if (recorder) {
            recent_start_cold(&recorder->recent);
            recorder->next = all;
            all = recorder;
        }
    }
    heap_unlock(&calltree.lock);
    return recorder;
}

struct recorder *recorder_borrow(void)
{
    section_enter();
    struct recorder *recorder = borrow();
    if (!recorder)
        section_leave();
    return recorder;
}

static void give_back(struct recorder *recorder)
{
    /* A handler's recorder goes back, since the interrupted call is about to put its own here. */
    if ((has_had_own && recorder != thread_own) || !has_exit_key) {
        make_spare(recorder);
        return;
    }
    recorder_at_hand = recorder;
    if (!has_had_own) {
        has_had_own = true;
        thread_own = recorder;
        pthread_setspecific(exit_key, &exit_key); /* may allocate, so it comes last */
    }
}

void recorder_return(struct recorder *recorder)
{
    give_back(recorder);
    section_leave();
}

void recorder_flush(struct recorder_count *count, uint32_t node)
{
    struct recorder_count old = *count;
    *count = (struct recorder_count){.node = node};
    struct node_totals *totals = old.blocks ? allocations_totals(old.node) : NULL;
    if (totals) {
        GENC_ADD(totals->allocated.bytes, old.bytes);
        GENC_ADD(totals->allocated.blocks, old.blocks);
    }
    allocations_open(node);
}

uint32_t recorder_capture(const struct frame *frame)
{
    struct recorder *recorder = recorder_borrow();
    if (!recorder)
        return STACK_EMPTY;
    uint32_t node = recent_miss(&recorder->recent, *frame, NULL)->node;
    recorder_return(recorder);
    return node;
}

struct recorder *recorder_first(void)
{
    return all;
}

/* Those of the other threads are dropped, since they may have been in the middle of a change. */
void recorder_after_fork(void)
{
    spares = NULL;
    all = thread_own;
    if (all) {
        all->next = NULL;
        recent_start_cold(&all->recent);
        memset(all->counts, 0, sizeof all->counts);
        if (all->events.start != all->events.end)
            all->events.start = all->events.end;
    }
}
