/* Spreads a mark from block to block. World stopped.
 *
 * The collector keeps whatever might be a pointer. A report would miss leaks that way, so here a
 * pointer is what it is to Valgrind: an aligned word, within the bytes that were asked for, that
 * points into the bytes that were asked for. */
#pragma once

#include "base/list.h"
#include "gc/observe/record/allocations.h"
#include "scan/roots/roots.h"

struct tracer_edge {
    const struct root *root; /* where the pointer is; NULL if it is in a block */
    uintptr_t source;        /* the pointer's address */
    uint32_t from_mark;      /* of the block that holds it */
    struct block to;
    struct allocation record; /* of `to` */
};

/* Called for each pointer to an unmarked block. Returns its mark, or 0 to leave it. */
typedef uint32_t tracer_visitor(const struct tracer_edge *edge, void *context);

struct tracer {
    tracer_visitor *visit;
    void *context;
    uint32_t level;        /* a block with a lower mark counts as unmarked */
    bool is_breadth_first; /* finds shortest paths first, but takes more memory */
    bool is_satisfied;     /* the visitor has seen enough */
    const char *failure;   /* why the marks are incomplete, or NULL */
    uint32_t *marks;       /* by slot */
    size_t marks_bytes;
    struct list queue, next_queue, passing;
};

/* Sets `failure` if there is no memory; tracer_close is due either way. */
void tracer_open(struct tracer *tracer, void *context);
void tracer_close(struct tracer *tracer);

static inline uint32_t tracer_mark_of(const struct tracer *tracer, struct block block)
{
    return tracer->marks[words_number(block.word)];
}

/* Each marks all that can be reached from there. Registers and stacks come after the other roots,
 * so that a passing reference is not taken for the owner. */
void tracer_from_roots(struct tracer *tracer);
void tracer_from_block(struct tracer *tracer, struct block block, uint32_t mark);

/* The same from some of the roots, at a small part of the cost of finding them all. */
void tracer_from_glance(struct tracer *tracer);
