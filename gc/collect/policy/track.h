/* Which old pages to protect for minor cycles. Protection saves a scan in each cycle, and costs a
 * fault for each page that is written again. A wrong choice costs only time. */
#pragma once

#include "gc/heap/heap.h" /* for struct unit_heat */

/* Protection starts with a sample, and spreads for as long as most of it lasts. All zero at
 * first. */
struct track_trial {
    uint8_t cycle;
    size_t allowed_units, protected_units, wasted_units;
};

/* Written units that lie together in one huge page. */
struct track_run {
    struct unit_heat *heat;
    size_t unit_count;
    uint32_t mostly_old; /* a bit for each unit */
    bool is_whole;       /* it is all of the huge page, which protecting a part would split */
};

/* After a cycle, for each unit that was found written; then track_review, once. */
void track_note_written(struct track_trial *trial, struct unit_heat *heat);
void track_review(struct track_trial *trial);

/* Returns a bit for each unit to protect now. `always` is GENC_TRACKER=always. */
uint32_t track_choose(struct track_trial *trial, const struct track_run *run, bool always);
