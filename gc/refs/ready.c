#include "gc/refs/ready.h"

#include "gc/refs/fate.h"

/* The table has holes up to `next`, and wherever a finalizer was cancelled. */
static struct watch_table *const table = &watch_tables[WATCH_READY];
static size_t next, waiting_count;
static uint64_t first_ticket;

void ready_add(struct watch *watch)
{
    watch_move(watch_at(WATCH_READY, table->count++), watch);
    waiting_count++;
}

void ready_cancel(struct watch *watch)
{
    watch_unlink(watch);
    waiting_count--;
}

/* Closes the gap at the front. */
static void slide(void)
{
    for (size_t index = next; index < table->count; index++)
        watch_move(watch_at(WATCH_READY, index - next), watch_at(WATCH_READY, index));
    first_ticket += next;
    table->count -= next;
    table->old_count -= GENC_MIN(table->old_count, next);
    next = 0;
}

bool ready_take(uint64_t end_ticket, struct watch *out)
{
    while (next < table->count && ready_next_ticket() < end_ticket) {
        struct watch *watch = watch_at(WATCH_READY, next++);
        *out = *watch;
        if (watch->target)
            ready_cancel(watch);
        if (next == table->count)
            slide();
        if (out->target)
            return true;
    }
    return false;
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

void ready_age(void)
{
    if (next > table->count / 2)
        slide();
    for (; table->old_count < table->count; table->old_count++) {
        const struct watch *watch = watch_at(WATCH_READY, table->old_count);
        if (watch->target &&
            fate_least(fate_of(watch->target), fate_of_word(watch->data)) != FATE_OLD)
            break;
    }
}
