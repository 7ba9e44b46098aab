/* Spares the call sites whose lost blocks have names under some constant. World stopped. */
#pragma once

#include "gc/collect/mark/mark.h"

struct keyed_verdict {
    bool spares_more;     /* than before this call */
    bool is_inconclusive; /* so nothing may be reclaimed */
    bool needs_exact;     /* the next search must count each word once */
};

/* A structure whose links are keyed has nearly all its names in blocks that are lost themselves. */
void keyed_sites_sample_lost(struct name_samples *samples, bool full, bool is_whole);

/* Only a search of the whole heap can take evidence back. */
struct keyed_verdict keyed_sites_judge(const struct name_samples *samples, bool is_whole,
                                       bool is_exact);

/* The program still uses a keyed site's blocks, and may move a pointer from an older to a newer
 * one. So this marks what they all point to, however lately they were lost. */
enum mark_status keyed_sites_keep_contents(bool full);
