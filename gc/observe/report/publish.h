/* What becomes of each check: an answer to the genc command, a file in GENC_SNAPSHOT_DIR, a report
 * for GENC_LEAKS. */
#pragma once

#include "gc/observe/report/builder.h"
#include "gc/observe/report/occasion.h"

struct findings {
    struct snapshot snapshot; /* lacks the process and the counters */
    const char *failure;
    struct snapshot_amount lost;
    uint64_t bad_free_count;
    bool is_copied; /* made in a copy of the process */
    int parent_pid; /* then that of the original */
};

/* In the child of a fork. */
void publish_after_fork(void);

/* The process has not ended after all, so its end is to be checked again. */
void publish_go_on(void);

/* Whether the options ask for a check when the program ends. */
bool publish_reports_the_end(void);

/* Whether anyone will look at where live blocks were allocated, and what holds them. */
bool publish_wants_live_sites(enum snapshot_cause cause);

/* False for a request that has been dealt with, after the last report, and in the child of a vfork
 * or a raw fork, which has no run of its own. Also false before the exec of most children. */
bool publish_is_due(const struct occasion *request);

/* Inside world_enter. Releases the snapshot. False if memory ran out. */
bool publish(struct findings *findings, const struct occasion *request);

/* The same in parts, for a request: a copy of the process makes the file, and the original counts
 * it and later answers with it. */
bool publish_make_file(struct findings *findings, const struct occasion *request,
                       struct byte_array *file);
void publish_count_copied(void);
void publish_answer(uint64_t token, const struct byte_array *file);
