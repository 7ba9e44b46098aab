/* genc: a conservative, generational garbage collector for C and C++. Link with -lgenc.
 *
 * There is no init call and no thread registration, and every function is thread-safe. Like malloc,
 * none may be called from a signal handler.
 *
 * Where the program itself links or preloads genc, genc replaces malloc too. Where only a library
 * or a plug-in links it, the process keeps its malloc, whose memory is a root and never reclaimed.
 *
 * A *block* is memory from genc_malloc and its relatives, or from genc's malloc family. A parameter
 * named `block`, `target` or `key` must be the start of a live block; genc_base finds it.
 *
 * Failure is NULL or -1 with errno set, and changes nothing: EINVAL for an argument that is not
 * what the function asks for, ENOMEM when memory ran out even after a full cycle.
 *
 * References, queues, maps and handles are collected like any block. Do not free them.
 */
#ifndef GENC_H
#define GENC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define GENC_API __attribute__((visibility("default")))
#else
#define GENC_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Allocation ----------------------------------------------------------------------------
 * These blocks are aligned to 16 bytes and reclaimed as soon as a cycle finds them unreachable,
 * without the quarantine that malloc blocks pass through. */

/* A zeroed block, all of which is scanned for pointers. */
GENC_API void *genc_malloc(size_t size);

/* A block that holds no pointers and is never scanned. Its contents start undefined. */
GENC_API void *genc_malloc_atomic(size_t size);

/* As genc_malloc, aligned to a power of two. */
GENC_API void *genc_malloc_aligned(size_t alignment, size_t size);

/* Frees a block now, or memory from the process's malloc. NULL is ignored. Where genc replaces
 * malloc, free() does the same. */
GENC_API void genc_free(void *block);

/* Resizes a block, keeping its kind and layout. Growth is zeroed if the block is from genc_malloc
 * or typed. A NULL block means genc_malloc; a size of 0 gives an empty block. If the block moves,
 * the old one is freed. On failure it is untouched. */
GENC_API void *genc_realloc(void *block, size_t size);

/* Atomic, terminated copies of a string, or of at most its first `limit` bytes. */
GENC_API char *genc_strdup(const char *text);
GENC_API char *genc_strndup(const char *text, size_t limit);

/* Called when a call of this header finds no room for `size` bytes in the heap, even after full
 * cycles; never for malloc. It runs on that thread with no lock held, and may drop pointers, raise
 * GENC_MAX_HEAP, throw or jump out. If it returns other than 0, the call tries again. */
typedef int genc_oom_handler(size_t size);

/* Returns the previous handler. NULL, the default, lets such calls fail at once. */
GENC_API genc_oom_handler *genc_set_oom_handler(genc_oom_handler *handler);

/* ---- Typed blocks: only the fields named as pointers are scanned --------------------------- */

typedef struct genc_layout genc_layout;

/* Describes a struct of `size` bytes with pointers at `count` byte offsets, in any order. Each
 * offset must be aligned for a pointer and lie inside the struct, and so must `size` be aligned
 * if there are any. A layout lasts as long as the process; equal descriptions share one. */
GENC_API const genc_layout *genc_layout_new(size_t size, const size_t *offsets, size_t count);

/* One zeroed struct, or an array of `count`. */
GENC_API void *genc_malloc_typed(const genc_layout *layout);
GENC_API void *genc_malloc_array(const genc_layout *layout, size_t count);

/* ---- Cycles -------------------------------------------------------------------------------- */

/* Runs a complete full cycle. On return, references are cleared and enqueued and finalizers are
 * queued; genc_finalizers_wait waits for those to run. */
GENC_API void genc_collect(void);

/* Runs a minor cycle, which looks only at young blocks. */
GENC_API void genc_collect_minor(void);

/* No cycle runs, not even a requested one, until each pause has had its resume. Resuming without
 * a pause is EINVAL. */
GENC_API void genc_pause(void);
GENC_API int genc_resume(void);

/* Keeps `pointer`'s block reachable up to this call, which the compiler otherwise need not. */
GENC_API void genc_keep_alive(const void *pointer);

/* ---- References ----------------------------------------------------------------------------
 * A reference does not keep its target as a pointer does. Once cleared, it is put on its queue,
 * if it has one and is itself still reachable. Freeing the target, or moving it with realloc,
 * clears and enqueues all references to it. A malloc block that is given a reference, a finalizer,
 * a map entry or an outside size counts as one from genc_malloc from then on. */

typedef struct genc_ref genc_ref;
typedef struct genc_queue genc_queue;

/* Keeps its target until memory is short. The least recently used are cleared first, and all
 * whose targets are not strongly reachable before an allocation fails. `queue` may be NULL. */
GENC_API genc_ref *genc_soft_new(void *target, genc_queue *queue);

/* Cleared once the target is neither strongly nor softly reachable, before its finalizer runs. */
GENC_API genc_ref *genc_weak_new(void *target, genc_queue *queue);

/* Never yields its target. Enqueued only after finalization, when the target is really gone. */
GENC_API genc_ref *genc_phantom_new(void *target, genc_queue *queue);

/* The target, or NULL (leaving errno alone) if the reference is cleared or phantom. Takes no
 * lock. Counts as a use of a soft reference. */
GENC_API void *genc_ref_get(const genc_ref *ref);

/* Clears a reference without enqueuing it. */
GENC_API int genc_ref_clear(genc_ref *ref);

/* One word of user data, at first NULL. The reference holds it strongly and keeps it when
 * cleared, so data that leads to the target keeps the target alive. */
GENC_API int genc_ref_set_data(genc_ref *ref, void *data);
GENC_API void *genc_ref_data(const genc_ref *ref);

/* ---- Queues: cleared references, first in, first out --------------------------------------- */

GENC_API genc_queue *genc_queue_new(void);

/* Takes the next reference, or returns NULL (leaving errno alone) if there is none. */
GENC_API genc_ref *genc_queue_poll(genc_queue *queue);

/* As genc_queue_poll, but waits up to `timeout_ms`, or for ever if that is negative, and then
 * fails with ETIMEDOUT. Signals do not end the wait. Waiting does not start a cycle. */
GENC_API genc_ref *genc_queue_wait(genc_queue *queue, int timeout_ms);

/* A descriptor for poll or epoll that is readable while the queue is not empty. It belongs to the
 * queue, which closes it when collected: do not read, write or close it. */
GENC_API int genc_queue_fd(genc_queue *queue);

/* ---- Weak-keyed maps -----------------------------------------------------------------------
 * Keys are blocks, compared by address. An entry keeps its value only while both the map and the
 * key are reachable by other means, so a value may point to its own key. An entry goes when a
 * weak reference to its key would be cleared. */

typedef struct genc_map genc_map;

GENC_API genc_map *genc_map_new(void);

/* Adds or replaces an entry. `value` is any word. */
GENC_API int genc_map_put(genc_map *map, void *key, void *value);

/* Both fail with ENOENT if there is no such entry. */
GENC_API void *genc_map_get(genc_map *map, const void *key);
GENC_API int genc_map_remove(genc_map *map, const void *key);

/* The number of entries; 0 with EINVAL if `map` is not one. */
GENC_API size_t genc_map_count(genc_map *map);

/* ---- Finalizers ---------------------------------------------------------------------------- */

/* Has `run(block, data)` called once, after `block` becomes unreachable. The block, `data` and
 * all they point to are intact then, and `run` may make them reachable again. `data` is kept as
 * if it were a field of the block. Blocks that die together, cycles included, are finalized in no
 * set order. A block has one finalizer: a second replaces it and a NULL `run` removes it. Freeing
 * the block, or moving it with realloc, drops it. Nothing is finalized at exit. 0 on success. */
GENC_API int genc_finalize(void *block, void (*run)(void *block, void *data), void *data);

/* Returns when the finalizers queued so far have run; in manual mode it runs them itself. Inside
 * a finalizer it returns at once. */
GENC_API void genc_finalizers_wait(void);

enum genc_finalizer_mode {
    GENC_FINALIZERS_THREAD, /* the default: on a low-priority thread, started by genc_finalize */
    GENC_FINALIZERS_MANUAL  /* only in genc_finalizers_run and genc_finalizers_wait */
};

GENC_API int genc_finalizers_set_mode(enum genc_finalizer_mode mode);

/* Runs the finalizers queued so far on the calling thread, and returns how many it ran. */
GENC_API size_t genc_finalizers_run(void);

/* ---- Handles: blocks that may move --------------------------------------------------------- */

typedef struct genc_handle genc_handle;

/* A handle keeps its block alive. A full cycle may move a block that is reached only through
 * handles, to empty a sparse span. Any direct pointer pins the block, and so does a reference, a
 * map entry, a finalizer or outside memory. Blocks from the malloc family never move. */
GENC_API genc_handle *genc_handle_new(void *block);

/* The block's address, good for as long as the program holds it, or NULL (leaving errno alone) if
 * the block was freed. Takes no lock. */
GENC_API void *genc_handle_get(const genc_handle *handle);

/* ---- Outside memory and roots -------------------------------------------------------------- */

/* Declares that `block` owns `size` bytes outside the heap, such as a mapping or a GPU buffer, so
 * that they bring cycles on as heap growth does. Replaces the block's earlier figure, and ends
 * when the block is freed, moved by realloc or reclaimed. */
GENC_API int genc_set_outside_size(void *block, size_t size);

/* Ordinary memory is a root already. Add a range that genc leaves out: device memory, part of an
 * excluded range, or an atomic block (which then stays alive). Remove the very range that was
 * added (else ENOENT) before unmapping or freeing it. */
GENC_API int genc_roots_add(const void *start, size_t size);
GENC_API int genc_roots_remove(const void *start, size_t size);

/* Stops, or resumes, scanning a range outside the heap that holds no pointers to blocks. */
GENC_API int genc_roots_exclude(const void *start, size_t size);
GENC_API int genc_roots_include(const void *start, size_t size);

/* ---- Questions about blocks: `pointer` may point anywhere into a live block ---------------- */

enum genc_generation { GENC_EDEN, GENC_SURVIVOR, GENC_OLD };

GENC_API void *genc_base(const void *pointer);

/* The usable size, at least what was asked for; 0 with EINVAL if there is no block. */
GENC_API size_t genc_size(const void *pointer);

/* How many cycles the block has survived. The count stops when the block becomes old. */
GENC_API int genc_age(const void *pointer);

/* An enum genc_generation, or -1. */
GENC_API int genc_generation_of(const void *pointer);

/* ---- Leaks: malloc blocks that nothing reaches. Blocks from this header are not leaks ------- */

/* Checks for leaks now, and reports them where GENC_LEAKS or GENC_SNAPSHOT_DIR say, if set.
 * Returns the number of lost blocks; EAGAIN if a thread could not be stopped or a root read. */
GENC_API long genc_leaks_check(void);

/* Never reports the block that `pointer` points into, nor anything that it points to. */
GENC_API int genc_leaks_ignore(const void *pointer);

/* ---- Counters and options ------------------------------------------------------------------ */

enum genc_counter {
    GENC_HEAP_BYTES,      /* in use by blocks and thread caches */
    GENC_LIVE_BYTES,      /* left by the last cycle */
    GENC_RECLAIMED_BYTES, /* by all cycles */
    GENC_OUTSIDE_BYTES,   /* declared with genc_set_outside_size */
    GENC_MOVED_BYTES,     /* copied by compaction */
    GENC_MINOR_CYCLES,
    GENC_FULL_CYCLES,
    GENC_PAUSE_TOTAL_NS,
    GENC_PAUSE_MAX_NS,
    GENC_FINALIZERS_PENDING, /* queued and not yet taken up */
    GENC_CACHED_BYTES,       /* of GENC_HEAP_BYTES, in the calling thread's cache */
    GENC_HELD_BYTES          /* what the heap holds of the system's memory, in use or not */
};

/* 0 with EINVAL for a counter that this library does not have. */
GENC_API uint64_t genc_counter_get(enum genc_counter counter);

/* Sets an option, spelt as in the environment: genc_option_set("GENC_MAX_HEAP", "64M"). */
GENC_API int genc_option_set(const char *name, const char *value);

#ifdef __cplusplus
}
#endif

#endif
