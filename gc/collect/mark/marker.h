/* One marking thread's state, and the scanners that work on it. Private to marking. */
#pragma once

#include "base/array.h"
#include "gc/collect/mark/layout.h"
#include "gc/collect/names/samples.h"
#include "gc/collect/origins/origins.h"
#include "gc/heap/cards.h"
#include "gc/heap/manual.h"
#include "scan/roots/memory.h"

/* Memory that is still to be scanned. The top bits of `bytes` give the kind; a plain entry is all
 * or part of some small blocks, which can be read directly. */
struct work {
    uintptr_t start;
    size_t bytes;
};

#define WORK_CAREFUL ((size_t)1 << 63) /* part of one block that is typed or may be protected */
#define WORK_RESCAN ((size_t)1 << 62)  /* pages whose black blocks are to be scanned again */
#define WORK_TYPED ((size_t)1 << 61)   /* a whole typed slot of up to LAYOUT_SHORT_BYTES */
#define WORK_SEARCH ((size_t)1 << 60)  /* with either of the first two: searched, not scanned */
#define WORK_BYTES_MASK (WORK_SEARCH - 1)

/* Long work is halved down to this, so that it can be shared and interrupted. */
#define WORK_PIECE_BYTES (128 * KIB)

struct work_stack {
    struct work *top, *limit;
    struct ARRAY(struct work) buffer; /* its count is unused */
};

struct white_blocks ARRAY(uintptr_t);

/* What all markers of a cycle do alike. */
struct marker_mode {
    const struct scanner *scanner;
    bool young_only;      /* a minor cycle: quiet spans hold only black blocks */
    bool weighs_doubts;   /* malloc blocks wait in the quarantine, so a doubt may be put off */
    bool joins_doubts;    /* feeble ones are being followed, like the rest */
    bool trusts_doubts;   /* it is too late to put one off */
    bool searches;        /* for names, in whatever is scanned */
    bool ignores_offsets; /* small integers that nothing bears out */
    const struct link_places
        *link_places; /* if set, it looks for XOR lists, and WORK_SEARCH for no more */
};

struct marker {
    _Alignas(64) struct work_stack stack;
    struct marker_mode mode;
    bool overflowed;      /* some black block was dropped unscanned */
    bool unreadable;      /* the top entry could not be read */
    unsigned rare_states; /* going to or from a state with these bits takes marker_mark */
    void (*report_watched)(struct block block);
    size_t scanned_bytes;
    size_t pointer_count;    /* that `scan` has met */
    const struct view *view; /* that `scan` is working on, or NULL */
    struct name_search search;
    struct white_blocks doubts, feeble_doubts, put_off; /* see mark_doubted and mark_put_off */
    size_t name_counts[NAME_ENCODINGS], sure_count;
    struct origin_changes changes;
    size_t marked_bytes[STATE_COUNT]; /* by the state that the blocks had */
};

struct scanner {
    const char *name;
    /* Scans entries until the stack is empty or some tens of microseconds have passed. */
    void (*drain)(struct marker *marker);
    /* With a layout, `block_start` is where its first element is. */
    void (*scan)(struct marker *marker, const struct view *view, const struct layout *layout,
                 uintptr_t block_start);
};

extern const struct scanner scanner_portable;

/* The vector scanner, or NULL if this CPU lacks its instructions. */
const struct scanner *scanner_for_cpu(void);

static inline size_t work_count(const struct work_stack *stack)
{
    return (size_t)(stack->top - stack->buffer.items);
}

/* Makes room for `count` more entries. */
bool work_reserve(struct work_stack *stack, size_t count);

/* A program may protect the pages of a block that can hold a whole one. */
static inline struct work work_for(uintptr_t start, size_t slot_bytes, unsigned site)
{
    if (site == SITE_TYPED)
        return (struct work){
            start, slot_bytes | (slot_bytes <= LAYOUT_SHORT_BYTES ? WORK_TYPED : WORK_CAREFUL)};
    return (struct work){start, slot_bytes | (slot_bytes >= PAGE_BYTES ? WORK_CAREFUL : 0)};
}

/* The general paths, which a scanner calls for what is rare. */
void marker_push(struct marker *marker, struct work work);
bool marker_mark(struct marker *marker, struct block block);
void marker_mark_alike(struct marker *marker, size_t span, slot_word word);
void marker_follow(struct marker *marker, uint64_t value, uintptr_t source);
void marker_do_special(struct marker *marker, struct work work);
void marker_push_black(struct marker *marker, struct range pages, size_t search_flag);
void marker_search_slots(struct marker *marker, const struct range *runs, size_t count,
                         size_t search_flag);
void marker_weigh_name(struct name_search *search, const struct name *name);

/* Notes that the page of `source`, if it is in the heap, points to a young block. */
static inline void marker_remember(uintptr_t source)
{
    if (heap_holds(source))
        card_set(source);
}
