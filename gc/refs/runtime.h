/* The language runtime, if the program has named one with genc_runtime_start. */
#pragma once

#include "gc/collect/state/client.h"
#include "genc_runtime.h"

/* Collector's lock held. Returns an errno value. */
int runtime_start(const struct genc_runtime *hooks, bool narrows);

/* As in struct client. */
bool runtime_permits_cycle(void);
void runtime_before_cycle(const struct cycle_facts *facts);
void runtime_after_cycle(void);

/* World stopped. False if a stack could not be read. */
bool runtime_visit_roots(root_visitor *visit, void *context);
