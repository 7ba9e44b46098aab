/* The types and constants of the binary interface of Boehm's collector, version 8.2. Building needs
 * none of its headers; a test compiles these files after them, to compare the declarations. */
#pragma once

#include <stddef.h>

#ifndef GC_H
typedef unsigned long GC_word;

enum { GC_SUCCESS, GC_DUPLICATE, GC_NO_MEMORY, GC_UNIMPLEMENTED, GC_NOT_FOUND };
enum { GC_I_PTRFREE, GC_I_NORMAL };
enum { GC_DS_LENGTH, GC_DS_BITMAP, GC_DS_PROC, GC_DS_PER_OBJECT };
enum { GC_DS_TAGS = 3, GC_DS_TAG_BITS = 2, GC_INDIR_PER_OBJ_BIAS = 16 };
enum { GC_LOG_MAX_MARK_PROCS = 6, GC_MAX_MARK_PROCS = 64, GC_RESERVED_MARK_PROCS = 8 };

typedef enum {
    GC_EVENT_START,
    GC_EVENT_MARK_START,
    GC_EVENT_MARK_END,
    GC_EVENT_RECLAIM_START,
    GC_EVENT_RECLAIM_END,
    GC_EVENT_END
} GC_EventType;

typedef enum { GC_TOGGLE_REF_DROP } GC_ToggleRefStatus;

struct GC_ms_entry;

struct GC_stack_base {
    void *mem_base;
};

struct GC_timeval_s {
    unsigned long tv_ms, tv_nsec;
};

struct GC_prof_stats_s {
    GC_word heapsize_full, free_bytes_full, unmapped_bytes, bytes_allocd_since_gc;
    GC_word allocd_bytes_before_gc, non_gc_bytes, gc_no, markers_m1, bytes_reclaimed_since_gc;
    GC_word reclaimed_bytes_before_gc, expl_freed_bytes_since_gc, obtained_from_os_bytes;
};

typedef void (*GC_finalization_proc)(void *block, void *data);

struct GC_finalizer_closure {
    GC_finalization_proc proc;
    void *cd;
};

typedef void *(*GC_oom_func)(size_t size);
typedef void *(*GC_fn_type)(void *data);
typedef void (*GC_warn_proc)(char *format, GC_word argument);
typedef void (*GC_abort_func)(const char *message);
typedef int (*GC_stop_func)(void);
typedef void (*GC_start_callback_proc)(void);
typedef void (*GC_finalizer_notifier_proc)(void);
typedef void (*GC_push_other_roots_proc)(void);
typedef void (*GC_on_heap_resize_proc)(GC_word size);
typedef void (*GC_on_collection_event_proc)(GC_EventType event);
typedef void (*GC_on_thread_event_proc)(GC_EventType event, void *thread);
typedef void (*GC_await_finalize_proc)(void *block);
typedef GC_ToggleRefStatus (*GC_toggleref_func)(void *block);
typedef struct GC_ms_entry *(*GC_mark_proc)(GC_word *block, struct GC_ms_entry *top,
                                            struct GC_ms_entry *limit, GC_word environment);
#endif
