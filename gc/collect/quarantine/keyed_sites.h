/* Spares the call sites whose lost blocks have names under some constant. World stopped. */
#pragma once

#include "gc/collect/names/samples.h"

struct keyed_verdict {
    bool spares_more;     /* than before this call */
    bool is_inconclusive; /* so nothing may be reclaimed */
    bool needs_exact;     /* the next search must count each word once */
};

/* Only a search of the whole heap can take evidence back. */
struct keyed_verdict keyed_sites_judge(const struct name_samples *samples, bool is_whole,
                                       bool is_exact);
