/* Spreads a mark from block to block. World stopped.
 *
 * The collector keeps whatever might be a pointer. A report would miss leaks that way, so here a
 * pointer is what it is to Valgrind: an aligned word, within the bytes that were asked for, that
 * points into the bytes that were asked for. */
#pragma once

#include "base/array.h"
#include "gc/observe/check/dead_words.h"
#include "gc/observe/record/allocations.h"

/* A block with a mark below MARK_ENCODED is lost so far, and visitors hear of every pointer to it.
 */
#define MARK_ENCODED 0x80000000U       /* plus the encoding */
#define MARK_LIVE (MARK_ENCODED + 256) /* plus a holder, as holders_add returns it */

struct tracer_edge {
    const struct root *root; /* where the pointer is; NULL if it is in a block */
    uintptr_t source;        /* the pointer's address */
    uint32_t from_mark;      /* of the block that holds it */
    struct block to;
    struct allocation allocation; /* of `to` */
};

/* Called for a pointer. Returns the mark with which its block is to be scanned, or 0. */
typedef uint32_t tracer_visitor(const struct tracer_edge *edge, void *context);

/* Called for all memory that is scanned, except typed blocks. `root` is NULL in a block. */
typedef void tracer_searcher(const struct view *view, const struct root *root, void *context);

/* A block that is yet to be scanned. */
struct tracer_pending {
    uintptr_t start;
    uint32_t mark;
    uint32_t plain_bytes; /* 0 if it is typed, or long enough for the program to protect a page */
};

struct tracer_queue ARRAY(struct tracer_pending);

/* A pointer in a register or on a stack. */
struct tracer_deferred {
    struct root root;
    uintptr_t value, source;
};

struct tracer {
    tracer_visitor *visit;
    tracer_searcher *search; /* may be NULL */
    void *context;
    bool is_breadth_first; /* finds shortest paths first, but takes more memory */
    bool is_satisfied;     /* the visitor has seen enough */
    bool has_saved_roots;  /* it runs in a copy of the process */
    const char *failure;   /* why the marks are incomplete, or NULL */
    uint32_t *marks;       /* by slot */
    size_t marks_bytes;
    struct dead_words dead_words;
    struct tracer_queue level, queue;
    struct ARRAY(struct tracer_deferred) deferred;
};

/* All the roots of a check. Returns as roots_visit does. */
const char *tracer_visit_roots(root_visitor *visit, void *context, struct roots_report *report);

/* Sets `failure` if there is no memory; tracer_close is due either way. */
void tracer_open(struct tracer *tracer);
void tracer_close(struct tracer *tracer);

static inline uint32_t *tracer_mark(const struct tracer *tracer, struct block block)
{
    return &tracer->marks[words_number(block.word)];
}

/* Gives the block that mark. Whichever call below runs next, or is running, scans it. */
void tracer_add(struct tracer *tracer, struct block block, uint32_t mark);

/* Each marks all that can be reached from there. Registers and stacks come after the other roots,
 * so that a passing reference is not taken for the owner. */
void tracer_from_roots(struct tracer *tracer);
void tracer_from_block(struct tracer *tracer, struct block block, uint32_t mark);

/* The same from the blocks that were added. Returns whether there were any, and nothing failed. */
bool tracer_drain(struct tracer *tracer);

/* The same from some of the roots, at a small part of the cost of finding them all. */
void tracer_from_near_roots(struct tracer *tracer);
