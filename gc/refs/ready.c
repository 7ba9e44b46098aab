#include "gc/refs/ready.h"

#include "base/check.h"
#include "gc/collect/collect.h"
#include "gc/refs/fate.h"

enum { BATCH_WATCHES = 128 };

/* Watches before `next` are holes or lent. None moves while a batch is out. */
static struct watch_table *const table = &watch_tables[WATCH_READY];
static size_t next, waiting_count, batch_count;
static uint64_t first_ticket;
static bool has_grown;

static struct watch *at(size_t index)
{
    return watch_at(WATCH_READY, index);
}

static size_t count_waiting(const struct watch *first, const struct watch *end)
{
    size_t count = 0;
    for (; first < end; first++)
        count += GENC_LOAD(first->run) != NULL;
    return count;
}

void ready_add(struct watch *watch)
{
    watch_move(at(table->count++), watch);
    waiting_count++;
    has_grown = true;
}

void ready_cancel(struct watch *watch)
{
    waiting_count -= __atomic_exchange_n(&watch->run, NULL, __ATOMIC_ACQ_REL) && watch >= at(next);
    watch_unlink(watch);
}

/* Closes the gap at the front. */
static void slide(void)
{
    for (size_t index = next; index < table->count; index++)
        watch_move(at(index - next), at(index));
    first_ticket += next;
    table->count -= next;
    table->old_count -= GENC_MIN(table->old_count, next);
    next = 0;
}

/* Moving watches keeps the program from the lock, so a queue that may yet drain is left to. */
static void consider_sliding(void)
{
    if (next == table->count || (has_grown && next > table->count / 4 * 3))
        slide();
    has_grown = false;
}

/* A runner that was cut short leaves finalizers unstarted, and the queue goes back to them. */
static void take_back(struct batch batch)
{
    for (struct watch *watch = batch.first; watch < batch.end; watch++) {
        if (!GENC_LOAD(watch->run)) {
            if (watch->target)
                watch_unlink(watch);
        } else if (watch < at(next)) {
            next = (size_t)(watch - at(0));
            waiting_count = count_waiting(watch, at(table->count));
        }
    }
}

bool ready_exchange(struct batch *batch, uint64_t end_ticket)
{
    GENC_ASSERT(collect_is_locked_here());
    take_back(*batch);
    batch_count -= batch->first != NULL;
    *batch = (struct batch){0};
    if (!batch_count)
        consider_sliding();
    end_ticket = GENC_MIN(end_ticket, ready_end_ticket());
    if (ready_next_ticket() >= end_ticket)
        return false;
    size_t count = GENC_MIN(end_ticket - ready_next_ticket(), BATCH_WATCHES);
    *batch = (struct batch){at(next), at(next + count)};
    next += count;
    waiting_count -= count_waiting(batch->first, batch->end);
    /* Where batches overlap after going back, another runner may have started some. */
    waiting_count = next == table->count ? 0 : waiting_count;
    batch_count++;
    return true;
}

/* The block and data are in registers before the watch stops keeping them. */
size_t ready_run(const struct batch *batch)
{
    size_t count = 0;
    for (struct watch *watch = batch->first; watch < batch->end; watch++) {
        void *block = (void *)GENC_LOAD(watch->target);
        void *data = GENC_LOAD(watch->data);
        void (*run)(void *, void *) = __atomic_exchange_n(&watch->run, NULL, __ATOMIC_ACQ_REL);
        if (run) {
            run(block, data);
            count++;
        }
    }
    return count;
}

bool ready_take(struct watch *taken)
{
    struct batch batch = {0};
    *taken = (struct watch){0};
    while (ready_exchange(&batch, taken->run ? 0 : ready_next_ticket() + 1)) {
        *taken = *batch.first;
        taken->run = __atomic_exchange_n(&batch.first->run, NULL, __ATOMIC_ACQ_REL);
    }
    return taken->run;
}

void ready_after_fork(const struct batch *own)
{
    take_back((struct batch){at(0), at(next)});
    batch_count = own->first != NULL;
}

uint64_t ready_next_ticket(void)
{
    return first_ticket + next;
}

uint64_t ready_end_ticket(void)
{
    return first_ticket + table->count;
}

size_t ready_count(void)
{
    return waiting_count;
}

void ready_drop_started(bool full)
{
    for (size_t index = full ? 0 : table->old_count; batch_count && index < next; index++)
        if (at(index)->target && !at(index)->run)
            watch_unlink(at(index));
}

void ready_age(void)
{
    table->peak_count = GENC_MAX(table->peak_count, table->count);
    for (; table->old_count < table->count; table->old_count++) {
        const struct watch *watch = at(table->old_count);
        if (watch->run && fate_least(fate_of(watch->target), fate_of_word(watch->data)) != FATE_OLD)
            break;
    }
}
