/* Stepping from a frame of the calling thread to its caller's, without frame pointers. Unlike
 * libunwind this takes no lock, allocates nothing and needs no set-up, so it can run inside malloc
 * from the first call on. A rule depends only on the code address, so callers may cache it. */
#pragma once

#include "base/range.h"

struct frame {
    uintptr_t pc; /* one past an address inside the instruction being run, as a return address is */
    uintptr_t sp;
    uintptr_t bp; /* the frame-pointer register, whatever the code uses it for */
};

/* Where the caller's stack pointer comes from. */
enum frame_kind {
    FRAME_OUTERMOST,
    FRAME_FROM_SP,
    FRAME_FROM_BP,
    FRAME_REALIGNED, /* saved at an offset from bp */
    FRAME_SIGNAL,    /* the kernel's saved context */
    FRAME_GUESSED,   /* code without tables, which may keep a frame pointer */
};

struct frame_rule {
    unsigned kind : 3;
    unsigned bp_words : 4;    /* how far below the caller's sp its bp is saved; 0 if it is not */
    unsigned saved_words : 4; /* likewise, the lowest saved register */
    int offset_words : 21;
};

/* The addresses that a step read the caller's registers from; 0 for one that it did not read. */
struct frame_sources {
    uintptr_t pc, sp, bp;
};

/* `table` is the .eh_frame_hdr of the module that holds `pc`, or NULL. Also gives the function's
 * code, which is empty if unknown. */
struct frame_rule frame_rule_find(const void *table, uintptr_t pc, struct range *function);

/* Pages that were readable when last asked about. All zero is empty. */
struct frame_pages {
    uintptr_t ends[128];
};

/* Asks the kernel, so that wrong tables end a walk instead of crashing the program. */
bool frame_probe(struct frame_pages *pages, uintptr_t address);

static inline bool frame_rule_reads_bp(struct frame_rule rule)
{
    return rule.kind == FRAME_FROM_BP || rule.kind == FRAME_REALIGNED || rule.kind == FRAME_GUESSED;
}

#ifdef __x86_64__
#include "scan/modules/x86_64/frame.h"
#endif
