/* Finalizers that are due, first in, first out. They stay watches until they have started, so that
 * freeing a block still drops its finalizer. Collector's lock held, except where it says otherwise.
 *
 * Runners borrow them in batches, to keep off the lock. A finalizer is started or cancelled by
 * whoever first takes the function out of its watch. A ticket numbers a place in the queue,
 * counting from the start of the process. */
#pragma once

#include "gc/refs/watch.h"

/* All zero is empty. */
struct batch {
    struct watch *first, *end;
};

/* Moves a finalizer's watch to the queue, leaving a hole. */
void ready_add(struct watch *watch);
void ready_cancel(struct watch *watch);

/* Takes back what `batch` holds, and fills it with the next few whose tickets are below
 * `end_ticket`. False if there are none. */
bool ready_exchange(struct batch *batch, uint64_t end_ticket);

/* No lock held. Returns how many it ran. */
size_t ready_run(const struct batch *batch);

/* Takes the next finalizer out of the queue. False if there is none. */
bool ready_take(struct watch *taken);

/* In a child, takes back the batches of the threads that are gone. */
void ready_after_fork(const struct batch *own);

uint64_t ready_next_ticket(void);
uint64_t ready_end_ticket(void);

/* How many have not been lent. */
size_t ready_count(void);

/* World stopped. Lets go of the blocks whose finalizers have started, so that every watch in the
 * queue is either waiting or all zero. */
void ready_drop_started(bool full);

/* World stopped, marking complete. Notes which part of the queue later minor cycles may skip. */
void ready_age(void);
