/* genc for language runtimes: lower-level calls, on which genc's libgc.so.1 is built. The
 * conventions are those of genc.h. */
#ifndef GENC_RUNTIME_H
#define GENC_RUNTIME_H

#include "genc.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Taking charge of the roots ------------------------------------------------------------ */

/* Any member may be NULL. All but the first run under genc_lock, on a stack of genc's. */
struct genc_runtime {
    int (*may_collect)(void); /* while it returns 0, no cycle starts or goes on */
    void (*on_start)(int is_full);
    void (*trace_roots)(void); /* a tracer for roots; called once or more in each cycle */
    void (*on_end)(void);
};

/* Puts the whole process under the rules of Boehm's collector, for good:
 *  - The roots are registers, stacks, static data and TLS, and what is added or traced. Other
 *    mappings are not scanned.
 *  - Blocks from malloc are neither scanned nor reclaimed.
 *  - Cycles run only inside calls of this API that allocate or collect.
 * If this API has made a block already, only the last rule applies. A second call is EBUSY. */
GENC_API int genc_runtime_start(const struct genc_runtime *hooks);

/* Limits the blocks of this API to about `size` bytes, or lifts the limit if that is 0. Unlike
 * GENC_MAX_HEAP, it leaves malloc alone. */
GENC_API void genc_runtime_set_limit(size_t size);

/* In between, no step of a cycle runs, so a link may be read and its target kept. Calls nest. An
 * allocation meanwhile does not collect. A cycle that waits for the lock lets genc_unlock return
 * before it stops the thread. */
GENC_API void genc_lock(void);
GENC_API void genc_unlock(void);

/* ---- Blocks -------------------------------------------------------------------------------- */

enum genc_kind {
    GENC_KIND_SCANNED,
    GENC_KIND_ATOMIC,
    GENC_KIND_TYPED,
    GENC_KIND_TRACED,
    GENC_KIND_MALLOC
};

/* Stores at `list` one or more zeroed blocks, scanned or atomic, linked through their first words.
 * From then on, a tracer must keep the blocks of an atomic list. */
GENC_API int genc_malloc_list(size_t size, enum genc_kind kind, void **list);

/* A zeroed typed block of any size. The layout repeats, and is cut off at the end. */
GENC_API void *genc_malloc_sized(const genc_layout *layout, size_t size);

/* Names what a block keeps, with the two calls below. It runs with all other threads stopped, so it
 * must not allocate, free or wait. It may meet a block that is still zero, or is unreachable. */
typedef void genc_tracer(void *block, void *data);

/* A zeroed block that is not scanned: while it lives, every cycle calls `tracer`. `data` is not
 * kept alive. The block cannot be resized. */
GENC_API void *genc_malloc_traced(size_t size, genc_tracer *tracer, void *data);

/* Only in a tracer. Keeps what `word`, or any word in the range, may point to. */
GENC_API void genc_trace(const void *word);
GENC_API void genc_trace_range(const void *start, size_t size);

struct genc_description {
    enum genc_kind kind;
    /* More than genc_size by up to a byte, which a program may use if it never keeps only a pointer
     * past the end, and does not call genc_realloc. */
    size_t slot_size;
    genc_tracer *tracer;
    void *data;
};

/* Quicker than genc_size. `block` is the start of a live block, or is outside the heap (EINVAL). */
GENC_API int genc_describe(const void *block, struct genc_description *description);

/* ---- Links: words that are zeroed when a block goes ---------------------------------------- */

enum genc_link_kind {
    GENC_LINK_SHORT, /* when a weak reference would be cleared */
    GENC_LINK_LONG   /* when a phantom reference would be enqueued */
};

/* `link` is an aligned word, usually one that is not scanned. It stops being a link when it is
 * zeroed or its own block is reclaimed; remove it before freeing its memory. If the target is
 * freed, the link is zeroed late or never. A word that is a link of this kind already gets the new
 * target, and the call reports EEXIST. While there are links, handles' blocks do not move. */
GENC_API int genc_link_add(enum genc_link_kind kind, void **link, void *target);

/* Neither word is changed. ENOENT if `from` is not a link, EEXIST if `to` is another. */
GENC_API int genc_link_move(enum genc_link_kind kind, void **from, void **to);
GENC_API int genc_link_remove(enum genc_link_kind kind, void **link);

/* ---- Ordered finalizers -------------------------------------------------------------------- */

enum genc_order {
    GENC_ORDER_ANY,
    /* Blocks that this one leads to are finalized in a later cycle; in a ring, never. */
    GENC_ORDER_STRICT,
    GENC_ORDER_OTHERS, /* the same, but pointers from the block to itself do not count */
    GENC_ORDER_LAST    /* strict, and also waits for every finalizer whose block leads to it */
};

struct genc_finalizer {
    void (*run)(void *block, void *data);
    void *data;
    enum genc_order order;
};

/* As genc_finalize, except that `data` is a root until the finalizer runs, and one that is queued
 * already stays queued. If `old` is not NULL, it gets the finalizer that was replaced, or zeros.
 * After the first call, what queued finalizers lead to counts as strongly reachable. */
GENC_API int genc_finalize_ordered(void *block, const struct genc_finalizer *finalizer,
                                   struct genc_finalizer *old);

/* Takes the next finalizer out of the queue, for the caller to run, and returns its block; or NULL
 * (leaving errno alone) if there is none. */
GENC_API void *genc_finalizers_take(struct genc_finalizer *finalizer);

/* Queues every finalizer, whether or not its block is reachable. */
GENC_API void genc_finalizers_queue_all(void);

#ifdef __cplusplus
}
#endif

#endif
