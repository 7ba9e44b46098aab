/* Following io_uring's requests from their submission to their last completion
 * (scan/roots/passed.h). A submission can be trusted only until the kernel has taken it, so a ring
 * is followed only while each one is seen before that. */
#pragma once

#include "base/range.h"
#include "scan/roots/survey.h"

#include <linux/io_uring.h>

/* Where the parts of a ring are mapped. */
struct uring_layout {
    unsigned flags;
    const unsigned *submit_head, *submit_tail, *submit_mask, *order;
    const unsigned *complete_tail, *complete_mask;
    const char *submissions, *completions;
};

/* All but the last are for any thread. */

/* For a program that makes the system calls through libc: after io_uring_setup, after an mmap of
 * any descriptor, and before io_uring_enter and munmap. */
void uring_note_setup(int descriptor, const struct io_uring_params *parameters);
void uring_note_mapped(int descriptor, uint64_t offset, const char *start);
void uring_note_enter(int descriptor);
void uring_note_unmap(struct range range);

/* For a library that makes them itself: before it submits the entries up to `tail`. */
void uring_note_submit(int descriptor, const struct uring_layout *layout, unsigned tail);

/* World stopped, passed_lock held. Closes the requests that have ended. Returns why some may be in
 * flight unrecorded, or NULL. */
const char *uring_review(const struct survey *survey);
