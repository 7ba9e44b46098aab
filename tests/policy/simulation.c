#include "tests/policy/simulation.h"

enum { SCANNED_BYTES_PER_NS = 4, STOP_NS = 250000 };

struct simulation simulation_new(void)
{
    struct simulation model = {
        .options = {.survivor_ratio = 8, .tenure_age = 4, .quarantine_bytes = 32 * MIB},
        .limit_bytes = SIZE_MAX,
        .now_ns = 1000 * MINUTE_NS,
    };
    history_start(&model.history, model.now_ns);
    model.pace = pace_first(&model.history, &model.options);
    return model;
}

size_t simulation_used_bytes(const struct simulation *model)
{
    return model->old_bytes + model->young_bytes + model->untouched_bytes +
           model->dead_young_bytes + model->dead_old_bytes + model->waiting_bytes;
}

static struct situation situation_of(const struct simulation *model, bool with_resident)
{
    size_t used_bytes = simulation_used_bytes(model);
    size_t table_bytes = used_bytes / 512;
    bool is_limited = model->limit_bytes != SIZE_MAX;
    return (struct situation){
        .options = &model->options,
        .now_ns = model->now_ns,
        .used_bytes = used_bytes,
        .resident_bytes =
            with_resident ? used_bytes - model->untouched_bytes + table_bytes : SIZE_MAX,
        .limit_bytes = model->limit_bytes,
        .headroom_bytes = is_limited ? size_minus(model->limit_bytes, used_bytes) : SIZE_MAX,
        .program_frees = model->frees,
        .replaces_boehm = model->replaces_boehm,
    };
}

/* Every survivor is promoted, and a lost block waits for a cycle and for the budget to fill. */
static void collect(struct simulation *model, const struct situation *now, enum plan_kind kind)
{
    struct plan plan = model->last_plan = plan_decide(&model->history, now, kind);
    struct outcome cycle = {.full = plan.full,
                            .before_bytes = now->used_bytes,
                            .resident_bytes = now->resident_bytes,
                            .root_bytes = model->root_bytes,
                            .old_bytes = plan.full ? model->old_bytes : 0,
                            .promoted_bytes = model->young_bytes};
    cycle.marked_bytes = cycle.old_bytes + cycle.promoted_bytes;
    cycle.scanned_bytes =
        model->young_bytes + (plan.full || model->old_is_written ? model->old_bytes : 0);
    cycle.total_ns = STOP_NS + (model->root_bytes + cycle.scanned_bytes) / SCANNED_BYTES_PER_NS;
    cycle.ended_ns = model->now_ns += cycle.total_ns;

    cycle.dead_bytes = model->dead_young_bytes + (plan.full ? model->dead_old_bytes : 0);
    model->dead_old_bytes = plan.full ? 0 : model->dead_old_bytes;
    model->old_bytes += model->young_bytes;
    model->young_bytes = model->dead_young_bytes = 0;
    bool expires = model->waiting_bytes + plan.expected_bytes > plan.budget_bytes;
    if (expires)
        model->waiting_bytes =
            GENC_MIN(model->waiting_bytes, size_minus(plan.budget_bytes, plan.expected_bytes));
    cycle.waiting_bytes = model->waiting_bytes += model->replaces_boehm ? 0 : cycle.dead_bytes;
    cycle.decision_is_pending = !expires && cycle.waiting_bytes > plan.budget_bytes * 3 / 4;
    cycle.after_bytes = simulation_used_bytes(model);
    history_learn(&model->history, &model->options, &cycle);

    ++*(plan.full ? &model->seen.full_cycles : &model->seen.minor_cycles);
    model->seen.sliced_cycles += plan.may_slice;
    model->seen.scanned_bytes += cycle.scanned_bytes;
    model->seen.cycles_ns += cycle.total_ns;
    struct situation after = situation_of(model, false);
    model->pace = pace_decide(&model->history, &after);
}

void simulation_poll(struct simulation *model, size_t coming_bytes)
{
    size_t used_bytes = simulation_used_bytes(model);
    if (!pace_is_outgrown(&model->pace, used_bytes, coming_bytes) &&
        !pace_is_late(&model->pace, model->now_ns))
        return;
    model->seen.decisions++;
    struct situation now = situation_of(model, pace_needs_resident(&model->history));
    model->pace = pace_decide(&model->history, &now);
    if (pace_is_outgrown(&model->pace, used_bytes, coming_bytes))
        collect(model, &now, PLAN_ANY);
    else if (pace_is_late(&model->pace, model->now_ns))
        collect(model, &now, PLAN_FULL);
}

struct figures simulation_run(struct simulation *model, struct stretch stretch)
{
    size_t block_bytes = stretch.block_bytes ? stretch.block_bytes : 64 * KIB;
    size_t lost_bytes = block_bytes * stretch.lost_percent / 100;
    size_t rate = stretch.bytes_per_second ? stretch.bytes_per_second : 1024 * MIB;
    model->seen = (struct figures){0};
    model->frees = stretch.frees;
    for (size_t done = 0; done < stretch.bytes; done += block_bytes) {
        simulation_poll(model, block_bytes);
        model->now_ns += block_bytes * NS_PER_S / rate;
        model->dead_young_bytes += lost_bytes;
        *(stretch.is_untouched ? &model->untouched_bytes : &model->young_bytes) +=
            block_bytes - lost_bytes;
        if (stretch.replaces_old) {
            size_t bytes = GENC_MIN(block_bytes - lost_bytes, model->old_bytes);
            model->old_bytes -= bytes;
            model->dead_old_bytes += bytes;
        }
        model->seen.peak_bytes =
            GENC_MAX(model->seen.peak_bytes, simulation_used_bytes(model) - model->untouched_bytes);
    }
    return model->seen;
}
