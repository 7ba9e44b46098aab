/* Handles. One is an ordinary pointer to the marker, except in a cycle that compacts.
 * Collector's lock held. */
#pragma once

#include "gc/collect/state/client.h"
#include "gc/refs/watch.h"
#include "genc.h"

/* A compacting cycle follows handles only in its last stop. So one that may be sliced compacts only
 * when many old handles have ended since the last that did. */
bool handle_wants_compaction(const struct cycle_facts *facts);

void handle_sift(bool full, bool compacted);

/* The block is being freed. */
void handle_end(struct watch *watch);

/* No lock held. */
genc_handle *handle_new(void *block);
