/* Which of the kernel's objects the program has that matter to a collector. Looking at them has no
 * effect that the program could notice. */
#pragma once

#include "base/array.h"

#include <stdint.h>

#define SURVEY_RING_NAME "anon_inode:[io_uring]"
#define SURVEY_AIO_NAME "/[aio]"

/* A descriptor, and the thread whose table has it: its name in /proc, or 0 for the caller. */
struct descriptor_place {
    int task, number;
};

struct survey {
    const char *failure; /* why the rest is incomplete, or NULL */
    const char *pins;    /* why the kernel may be writing to pinned pages, or NULL */
    bool userfault;      /* the program has a userfaultfd, so touching a page may wait for it */
    struct ARRAY(struct descriptor_place) epolls, rings;
};

/* No thread of the program runs. Looks at its descriptors and mappings, once per stop. */
const struct survey *survey_take(void);

/* Inside world_enter. What the latest survey found. */
const struct survey *survey_latest(void);

/* Inside world_enter. Why some pages may be written without a fault, or NULL. */
const char *survey_pins(void);

struct mapping;

/* Whether this is a ring of io_uring or AIO, in which requests and their results wait. */
bool survey_is_ring(const struct mapping *mapping);

enum { SURVEY_PATH_BYTES = 64 };

/* The descriptor's entry in `folder`, which is "fd" or "fdinfo". */
const char *survey_path(struct descriptor_place place, const char *folder,
                        char path[SURVEY_PATH_BYTES]);

/* Any thread. The program is setting up a userfaultfd, which it may hand to another process. */
void survey_note_userfault(void);
bool survey_userfault_noted(void);

/* Any thread. It is getting a descriptor table of its own. */
void survey_note_unshared_table(void);
