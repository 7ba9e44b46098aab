/* How the layers above, references and leak reports, take part in cycles. The collector's lock is
 * held in every call but `permits_cycle` and `misused`, and any member may be NULL. */
#pragma once

#include "gc/heap/heap.h"
#include "scan/roots/roots.h"

enum release_cause {
    RELEASE_FREED,    /* by free, or a realloc that moved it */
    RELEASE_RECLAIMED /* by the sweep, which may hold heap locks with the world running */
};

struct cycle_facts {
    bool full;
    bool whole;            /* its caller waits for all of it, so it is not sliced */
    bool clear_soft;       /* an allocation is about to fail */
    size_t refused_bytes;  /* the size of the allocation whose failure caused it, or 0 */
    size_t headroom_bytes; /* below GENC_MAX_HEAP or the cgroup's limit; SIZE_MAX if neither */
};

struct client {
    /* No lock held. Whether the calling thread may start or advance a cycle now. */
    bool (*permits_cycle)(void);

    /* The world still runs. May call the program. */
    void (*before_cycle)(const struct cycle_facts *facts);

    /* World stopped, before anything is marked. */
    void (*begin_cycle)(const struct cycle_facts *facts);

    /* World stopped, maybe more than once a cycle. With `young_only`, roots that can only lead to
     * old blocks may be left out. */
    void (*visit_roots)(root_visitor *visit, void *context, bool young_only);

    /* World stopped, for a leak check, which may come in the middle of a cycle: what a cycle would
     * keep in finish_marking. */
    void (*visit_kept)(root_visitor *visit, void *context);

    /* World stopped, with the mark stack empty, once in each such stop. May mark what
     * finish_marking would, so that what follows from it can be sliced. */
    void (*extend_marks)(void);

    /* World stopped, all that is strongly reachable marked. May use mark.h. Returns false if a
     * drain failed, and then the cycle keeps everything. */
    bool (*finish_marking)(const struct cycle_facts *facts);

    /* Later in that stop, when the cycle can no longer fail. What lost malloc blocks point to is
     * lost too by now. May allocate, if it gives the new block a black state. */
    void (*before_sweep)(const struct cycle_facts *facts);

    /* The world runs again and the cycle is complete. */
    void (*after_cycle)(const struct cycle_facts *facts);

    /* An allocation has failed despite a cycle. May release the lock and wait a little for blocks
     * to become reclaimable. Returns whether another cycle could now do better. */
    bool (*await_relief)(void);

    /* Whether the program may free or resize this watched block. */
    bool (*may_free)(struct block block);

    /* A watched block is going. Its contents are still there. Must not allocate or free. */
    void (*released)(struct block block, enum release_cause cause);
    bool ignores_reclaimed; /* so the sweep need not visit watched blocks one by one */

    /* The sweep is taking back a malloc block, watched or not. Otherwise as `released`. */
    void (*reclaimed_malloc)(struct block block);

    /* The program has handed back a pointer that is not its block. On that thread, at any time. */
    void (*misused)(const void *pointer);

    /* In the child of a fork, which has one thread. */
    void (*after_fork)(void);

    struct client *next;
};

/* Collector's lock held. A client stays for good. */
void client_attach(struct client *client);

/* Collector's lock held. From now on, every client hears when this block goes. */
static inline void client_watch(struct block block)
{
    word_set_state(block.word, word_load_state(block.word) | STATE_WATCHED);
}

/* The clients' roots; then those with the program's, for which see roots_visit. */
void client_visit_roots(root_visitor *visit, void *context, bool young_only);
const char *client_visit_all_roots(root_visitor *visit, void *context, bool young_only,
                                   struct roots_report *report);

/* Whether any client wants to hear of RELEASE_RECLAIMED, and whether any has `reclaimed_malloc`. */
GENC_SHARED bool client_hears_reclaimed, client_hears_malloc;

/* Whether some client takes part in marking, other than by giving roots. */
bool client_takes_part_in_marking(void);

/* Each calls every client. */
bool client_permits_cycle(void);
void client_before_cycle(const struct cycle_facts *facts);
void client_extend_marks(void);
void client_begin_cycle(const struct cycle_facts *facts);
void client_visit_kept(root_visitor *visit, void *context);
bool client_finish_marking(const struct cycle_facts *facts);
void client_before_sweep(const struct cycle_facts *facts);
bool client_await_relief(void);
bool client_may_free(struct block block);
void client_after_cycle(const struct cycle_facts *facts);
void client_released(struct block block, enum release_cause cause);
void client_reclaimed_malloc(struct block block);
void client_misused(const void *pointer);
void client_after_fork(void);
