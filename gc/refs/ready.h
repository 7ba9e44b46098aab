/* Finalizers that are due, first in, first out. They stay watches until they are taken, so that
 * freeing a block still drops its finalizer. Collector's lock held.
 *
 * A ticket numbers a place in the queue, counting from the start of the process. */
#pragma once

#include "gc/refs/watch.h"

/* Moves a finalizer's watch to the queue, leaving a hole. */
void ready_add(struct watch *watch);
void ready_cancel(struct watch *watch);

/* Takes the next finalizer if its ticket is below `end_ticket`. */
bool ready_take(uint64_t end_ticket, struct watch *out);

uint64_t ready_next_ticket(void);
uint64_t ready_end_ticket(void);

/* How many finalizers wait. */
size_t ready_count(void);

/* World stopped, marking complete. Notes which part of the queue later minor cycles may skip. */
void ready_age(void);
