#include "gc/collect/policy/track.h"

enum {
    PAID_CYCLES = 4, /* protection that lasts this long has paid for its fault */
    HEAT_MAX = 7,    /* a unit rests for 2^level cycles */
    SAMPLE_UNITS = 2 * UNITS_PER_HUGE_PAGE,
    SPREAD_FACTOR = 16,
};

void track_note_written(struct track_trial *trial, struct unit_heat *heat)
{
    if (!heat->is_protected)
        return;
    uint8_t cycle = trial->cycle + 1;
    uint8_t age = cycle - heat->since_cycle;
    trial->wasted_units += age == 1;
    heat->level = age >= PAID_CYCLES ? 0 : GENC_MIN(heat->level + 2, HEAT_MAX);
    heat->is_protected = false;
    heat->since_cycle = cycle;
}

void track_review(struct track_trial *trial)
{
    if (!trial->allowed_units || trial->wasted_units * 2 > trial->protected_units)
        trial->allowed_units = SAMPLE_UNITS;
    else if (trial->protected_units >= trial->allowed_units)
        trial->allowed_units = SPREAD_FACTOR * trial->protected_units;
    trial->protected_units = trial->wasted_units = 0;
    trial->cycle++;
}

static uint32_t rested_units(const struct track_trial *trial, const struct track_run *run)
{
    uint32_t rested = 0;
    for (size_t i = 0; i < run->unit_count; i++) {
        const struct unit_heat *heat = &run->heat[i];
        uint8_t age = trial->cycle - heat->since_cycle;
        if (!heat->level || heat->is_protected || age >= 1U << heat->level)
            rested |= 1U << i;
    }
    return rested;
}

/* A huge page that is still filling with old blocks is given time to be protected whole. */
static bool awaits_rest_of_page(const struct track_run *run, uint32_t chosen)
{
    if (!run->is_whole)
        return false;
    bool mixed = chosen && chosen != UINT32_MAX;
    run->heat->mixed_cycles = mixed ? run->heat->mixed_cycles + 1 : 0;
    return mixed && run->heat->mixed_cycles < PAID_CYCLES;
}

uint32_t track_choose(struct track_trial *trial, const struct track_run *run, bool always)
{
    uint32_t chosen = run->mostly_old;
    if (!always) {
        chosen &= rested_units(trial, run);
        if (awaits_rest_of_page(run, chosen) || trial->protected_units >= trial->allowed_units)
            return 0;
    }
    for (size_t i = 0; i < run->unit_count; i++) {
        if (!(chosen >> i & 1))
            continue;
        run->heat[i].is_protected = true;
        run->heat[i].since_cycle = trial->cycle;
        trial->protected_units++;
    }
    return chosen;
}
