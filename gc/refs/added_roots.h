/* The ranges that the program adds to the roots. Collector's lock held. */
#pragma once

#include "scan/roots/roots.h"

/* Both return an errno value. */
int added_roots_add(struct range range);
int added_roots_remove(struct range range);

/* World stopped. False if some range could not be read. */
bool added_roots_visit(root_visitor *visit, void *context);

/* The same for any range of the program's. */
bool added_roots_report_range(struct range range, root_visitor *visit, void *context);

/* Reports some of genc's own memory as a root. */
void added_roots_report(const void *start, size_t bytes, root_visitor *visit, void *context);
