/* A compiler's passes: each rewrites the whole program into records of another size. */
#include "workload.h"

#define PROGRAM_BYTES (12 * MIB)

enum { LEAST_RECORD_BYTES = 32, DOUBLINGS = 5 };

struct program {
    void **records;
    size_t count;
};

static struct program rewrite(struct program input, size_t record_bytes)
{
    size_t count = PROGRAM_BYTES / record_bytes;
    void **records = TAKE(count * sizeof *records);
    for (size_t i = 0; i < count; i++) {
        const uint32_t *source = input.count ? input.records[i % input.count] : NULL;
        records[i] = stamp(TAKE(record_bytes), record_bytes, source ? source[1] + 1 : (uint32_t)i);
        tick();
    }
    return (struct program){records, count};
}

static uint64_t discard(struct program program)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < program.count; i++) {
        sum += retire(program.records[i]);
        tick();
    }
    drop(program.records);
    return sum;
}

uint64_t workload_run(void)
{
    struct program program = {0};
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(80); i > 0; i--) {
        struct program next = rewrite(program, random_size(&random, LEAST_RECORD_BYTES, DOUBLINGS));
        sum = mix(sum, discard(program));
        program = next;
    }
    return mix(sum, discard(program));
}
