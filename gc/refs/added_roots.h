/* The ranges that the program adds to the roots or takes out of them. */
#pragma once

#include "scan/roots/roots.h"

/* World stopped. False if some range could not be read. */
bool added_roots_visit(root_visitor *visit, void *context);

/* Reports some of genc's own memory as a root. */
void added_roots_report(const void *start, size_t bytes, root_visitor *visit, void *context);
