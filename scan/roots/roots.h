/* Everything outside genc's windows that may hold a pointer. Reporting more is always safe. */
#pragma once

#include "scan/roots/root.h"

struct roots_report {
    size_t scanned_bytes;
    /* Non-NULL while the kernel holds values that cannot be read, as unseen io_uring requests do:
     * why no malloc block may be reclaimed. */
    const char *hidden;
    /* Some page of the heap is not private, anonymous and writable any more. */
    bool heap_is_altered;
};

/* Called once, from the library's constructor. The rest works without it, only less precisely. */
void roots_init(void);

/* World stopped. Returns why some root could not be read, or NULL. May be repeated in a stop. */
const char *roots_visit(root_visitor *visit, void *context, struct roots_report *report);

/* The same for a leak check, at whatever cost: walks stacks of any depth, through signal
 * frames, and leaves out the stacks of threads that have ended. */
const char *roots_visit_precisely(root_visitor *visit, void *context, struct roots_report *report);

/* World stopped; memory_release is due afterwards. Visits roots that can be had without asking the
 * kernel, and may leave out any: the caller's registers, the main thread's frames, and `data`,
 * which are writable segments of modules. */
void roots_glance(const struct range *data, size_t data_count, root_visitor *visit, void *context);

/* Caller holds the collector's lock. From now on roots_visit reports only registers, stacks, TLS
 * and the data of modules, and leaves out other mappings and what is below a stack pointer. */
void roots_narrow(void);

/* Any thread. The program has changed `range` in a way that its list of mappings does not show. */
void roots_note_altered(struct range range);

/* Caller holds the collector's lock. Leaves `range` out of the roots, or puts it back. */
bool roots_exclude(struct range range);
bool roots_include(struct range range);
