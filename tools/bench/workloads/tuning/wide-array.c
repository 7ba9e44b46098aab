/* One array of a million pointers to boxed values, each rewritten in every sweep over it. */
#include "workload.h"

enum { SWEEP_COUNT = 24 };

struct box {
    uint64_t kind, value, hash, flags, owner;
};

uint64_t workload_run(void)
{
    size_t count = scaled(1000000);
    struct box **boxes = checked(calloc(count, sizeof(struct box *)));
    uint64_t sum = 0;
    for (uint64_t sweep = 0; sweep < SWEEP_COUNT; sweep++) {
        for (size_t i = 0; i < count; i++) {
            struct box *old = boxes[i], *box = TAKE(sizeof *box);
            *box = (struct box){.kind = sweep, .value = old ? old->value + old->kind : i};
            sum += box->value;
            boxes[i] = box;
            drop(old);
            tick();
        }
    }
    return sum;
}
