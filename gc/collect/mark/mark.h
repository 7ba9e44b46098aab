/* Marking, as the rest of the collector sees it. Inside world_enter, with the pages lock held or
 * the world stopped. What is marked or pushed is scanned by the next drain. */
#pragma once

#include "gc/collect/mark/colour.h"
#include "gc/collect/names/samples.h"
#include "gc/heap/heap.h"
#include "scan/roots/memory.h"

#define MARK_NO_DEADLINE UINT64_MAX

enum mark_status {
    MARK_DONE,
    MARK_LATE,       /* the deadline passed; the rest is still on the stack */
    MARK_UNREADABLE, /* some block could not be read; it is still on the stack */
};

struct mark_totals {
    size_t marked_bytes, scanned_bytes;
    size_t old_bytes; /* of those marked, what was old already */
    size_t young_bytes, promoted_bytes;
    size_t survivor_bytes[STATE_AGE_MASK + 1]; /* by their new age */
};

/* Empties the stack and the totals. False if there is no memory for a stack. With `weighs_doubts`,
 * mark_doubted is due before the sweep. */
bool mark_begin(bool young_only, bool weighs_doubts);
void mark_end(void);

/* Returns whether the block was white. */
bool mark_block(struct block block);

/* Marks every block of the span that has this word. */
void mark_alike(size_t span, slot_word word);

/* Scans a block without marking it. */
void mark_contents(struct block block);

/* The same at once, so that a full stack cannot lose it. For slots of up to MARK_NOW_BYTES. */
#define MARK_NOW_BYTES (128 * KIB)
void mark_contents_now(struct block block);

/* Counts a white block as marked, for a caller that will blacken or replace it. */
void mark_count(struct block block);

/* The tracker may miss a store made in the last stop: tells the next cycle to scan `place`. */
void mark_remember(const void *place);

void mark_view(const struct view *view);

/* The same, for one of many that are marked before the next drain: the stack stays short. */
void mark_root_view(const struct view *view);

/* From now on, what is scanned is searched for names too. False if memory is short. For
 * `is_exact`, see samples.h. */
bool mark_search_begin(bool is_exact);

void mark_search_end(void);

/* And for the ends of XOR lists, for which alone the next two then search. See xor_lists.h. */
void mark_search_lists(const struct link_places *link_places);

/* These search without scanning: a view now, and the black blocks on some pages in time. */
void mark_search_view(const struct view *view);
void mark_search_pages(struct range pages);

/* Once those pages are done: marks the blocks that offsets in them name. An XOR list's links read
 * as offsets, and nodes that were black already would pass for the few that pointers reach. */
void mark_put_off(void);

/* Between drains. What all markers have gathered. */
struct name_samples *mark_samples(void);

/* Adds how many white blocks were named in each way. */
void mark_name_counts(size_t counts[NAME_ENCODINGS]);

/* How far doubts are followed once they keep more than `most_bytes`. */
struct doubt_limits {
    size_t most_bytes;
    size_t depth, offset_depth; /* the latter for small integers */
    /* Doubted blocks that head long lists, and how much deeper they are followed. */
    const uintptr_t *heads;
    size_t head_count, list_depth;
};

/* World stopped, with the stack empty. Gives the blocks that are in doubt, feeble names aside, and
 * returns how many. 0 if there is no room for all. */
size_t mark_list_doubts(uintptr_t *starts, size_t room);

/* World stopped, with the stack empty. Keeps what doubtful pointers and names lead to, breadth
 * first. After a feeble name the limits always hold. A sure name starts the count again. Later
 * doubts are taken for pointers. */
enum mark_status mark_doubted(struct doubt_limits limits, size_t *kept_bytes);

/* Scans the black blocks on these pages again: those black now, or at some later time. */
void mark_rescan_now(struct range pages);
void mark_rescan(struct range pages);

/* Uses other cores too, if the world is stopped and the work is long. */
enum mark_status mark_drain(uint64_t deadline_ns);

/* While one is set, marking uses one thread and reports each watched block that it marks. */
void mark_report_watched(void (*report)(struct block block));

/* True for all old blocks in a minor cycle. */
static inline bool mark_is_set(struct block block)
{
    return colour_is_black(word_load_state(block.word));
}

/* Since mark_begin, under COLOUR_REACHED. Markers that race may count a block twice. */
void mark_totals(struct mark_totals *out);
size_t mark_scanned_bytes(void);

const char *mark_scanner_name(void);
