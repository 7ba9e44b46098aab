/* Which pages of a shared mapping may hold this process's pointers.
 *
 * A page that it wrote is in its page table, unless a fork, the program or the kernel's reclaim has
 * taken it out, or the write went through the file or another mapping. An absent page is read only
 * if one of those may have happened since the last visit, or while it holds an address in the heap.
 * So anonymous memory that the process never touched costs nothing after the first visit. */
#pragma once

#include "scan/os/mappings.h"

/* World stopped, after memory_prepare. These bracket each visit of the roots. The result is how
 * much was read and not passed on, for want of an address. */
void shared_begin(void);
size_t shared_end(bool is_complete);

/* Visits runs of whole pages in `range`, a page-aligned part of `mapping`, in order. Ranges come in
 * address order too. `pagemap` may be negative. False when it cannot tell. */
bool shared_visit(long pagemap, const struct mapping *mapping, struct range range,
                  range_visitor *visit, void *context);

/* Any thread. The program is giving this protection to some pages. */
void shared_note_protection(int protection);

/* Any thread. It has said how some pages should be read ahead. */
void shared_note_advice(void);

/* Any thread. It may be about to map some anonymous memory a second time. */
void shared_note_alias(void);

/* Any thread. It has made a shared mapping there. */
void shared_note_mapped(uintptr_t start, bool is_writable_file);

/* Any thread. Before and after it takes pages out of its page table. */
void shared_note_dropped(struct range range);

/* Once, from the library's constructor. */
void shared_init(void);
