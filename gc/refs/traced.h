/* Calling the program's tracers: those of blocks, and the one for its roots. World stopped.
 *
 * A tracer may name memory whose writes nobody tracks. So every cycle, minor ones too, calls the
 * tracer of every marked block in its last stop. */
#pragma once

#include "gc/refs/watch.h"
#include "scan/roots/roots.h"

/* At the start of each stop: no tracer has been called in it. */
void traced_forget(void);

/* Marks what the tracer of a marked block names, unless that has been done in this stop. */
void traced_mark(const struct watch *watch);

/* The same for all marked blocks. Returns whether any traced block is unmarked. */
bool traced_mark_all(void);

/* For a block that is to stay unmarked. */
void traced_mark_contents(const struct watch *watch, bool ignores_self);

/* Reports what `trace_roots` names. */
void traced_visit_roots(void (*trace_roots)(void), root_visitor *visit, void *context);

/* Whether every range that was named since traced_forget could be read. */
bool traced_is_complete(void);
