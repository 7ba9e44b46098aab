/* A plain tracer with marks of its own, for checking the marker. It shares only the definition of
 * a pointer with the marker, and changes nothing in the heap. Leak checks define a pointer more
 * narrowly and skip marked blocks, whereas this reports every edge. World stopped. */
#pragma once

#include "base/array.h"
#include "base/own.h"
#include "gc/heap/heap.h"
#include "scan/roots/roots.h"

struct trace_edge {
    const struct root *root; /* where the pointer is; NULL if it is in `from` */
    struct block from;
    uintptr_t source; /* the pointer's address */
    uint64_t value;
    struct block to;
};

/* Called for each pointer. Returns whether its block is to be marked and traced. */
typedef bool trace_filter(const struct trace_edge *edge, void *context);

struct trace {
    trace_filter *filter;
    void *context;
    const char *failure; /* why the trace is incomplete, or NULL */
    uint64_t *marks;
    size_t marks_bytes;
    struct ARRAY(uintptr_t) queue;
    size_t head;
};

/* Sets `failure` if there is no memory; trace_close is due either way. */
void trace_open(struct trace *trace, trace_filter *filter, void *context);
void trace_close(struct trace *trace);

bool trace_is_marked(const struct trace *trace, struct block block);

/* These mark and queue; trace_drain then traces what is queued. */
void trace_roots(struct trace *trace, struct roots_report *report);
void trace_block(struct trace *trace, struct block block);
void trace_drain(struct trace *trace);
