/* Blocks that no plain pointer leads to, but that the program can still find. They are no leaks.
 * Only what is left when all plain pointers have been followed is searched for. World stopped. */
#pragma once

#include "gc/observe/check/sums.h"
#include "gc/observe/check/tracer.h"

/* The live blocks are marked. Marks and adds up those that an encoded pointer in a root or a marked
 * block names, and all that they lead to. */
void encoded_find(struct tracer *tracer, struct sums *sums);
