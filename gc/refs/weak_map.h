/* Weak-keyed maps: chained hash tables in the heap, whose entries each watch their key.
 * dependent.c marks the values. Collector's lock held. */
#pragma once

#include "gc/refs/watch.h"

/* World stopped. Removes the entries of unmarked keys, before finalizers bring any back. */
void weak_map_remove_dead_keys(bool full);

void weak_map_sift(bool full);

/* The key is being freed. */
void weak_map_end(struct watch *watch);
