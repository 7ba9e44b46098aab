/* The collector's counters, as a snapshot has them. */
#pragma once

#include "gc/observe/report/builder.h"

/* Needs no lock, so figures may be from either side of a cycle's end. */
void figures_add(struct snapshot *snapshot);

/* In the child, whose totals start from zero. */
void figures_after_fork(void);
