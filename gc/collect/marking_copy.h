/* Starting the copy of the process that marks for a cycle, and waiting for it. Collector's lock
 * held, inside world_enter. A reason is a static phrase for the log; NULL means success. */
#pragma once

#include "gc/collect/state/cycle_plan.h"
#include "scan/copy/process_copy.h"

/* Why a verdict about an earlier moment is of no use to this program. */
const char *marking_copy_misfit(void);

/* World stopped. That, or why no copy may be made now. */
const char *marking_copy_obstacle(const struct cycle_plan *plan);

/* World stopped, with no block new or marked. `work` is to call verdict_write. */
const char *marking_copy_start(const struct cycle_plan *plan, process_copy_work *work,
                               struct roots_report *report);

/* In the copy. */
const char *marking_copy_visit_roots(root_visitor *visit);
uint64_t marking_copy_spent_ns(void);

/* Waits a little if the program is too far ahead. Once there is a verdict, marking_copy_verdict
 * returns it, and until then NULL. */
const char *marking_copy_await(bool must_end);
const void *marking_copy_verdict(void);

void marking_copy_end(void);
