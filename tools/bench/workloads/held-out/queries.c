/* A pool of threads answers queries: each copies rows out of a shared table, and sorts them by
 * merging runs into ever larger arrays. */
#include "workload.h"

#include <string.h>

enum { THREAD_COUNT = 4, ROW_COUNT = 100000, ROW_BYTES = 72 };

struct row {
    uint32_t key;
    char text[ROW_BYTES - sizeof(uint32_t)];
};

static struct row *table[ROW_COUNT];

static struct row **select_sorted(size_t first, size_t count)
{
    struct row **rows = TAKE(count * sizeof(struct row *));
    if (count == 1) {
        rows[0] = memcpy(TAKE(sizeof(struct row)), table[first % ROW_COUNT], sizeof(struct row));
        return rows;
    }
    size_t left_count = count / 2, right_count = count - left_count;
    struct row **left = select_sorted(first, left_count);
    struct row **right = select_sorted(first + left_count, right_count);
    for (size_t i = 0, j = 0, out = 0; out < count; out++) {
        /* NOLINTBEGIN(clang-analyzer-core.*): it cannot tell that both halves are filled */
        bool from_left = j == right_count || (i < left_count && left[i]->key <= right[j]->key);
        rows[out] = from_left ? left[i++] : right[j++];
        /* NOLINTEND(clang-analyzer-core.*) */
    }
    drop(left);
    drop(right);
    tick();
    return rows;
}

static uint64_t answer(size_t thread)
{
    uint64_t random = thread, sum = 0;
    for (size_t query = scaled(1500); query > 0; query--) {
        size_t count = random_size(&random, 8, 9);
        struct row **rows = select_sorted(random_below(&random, ROW_COUNT), count);
        for (size_t i = 0; i < count; i++) {
            sum = mix(sum, rows[i]->key);
            drop(rows[i]);
            tick();
        }
        drop(rows);
    }
    return sum;
}

uint64_t workload_run(void)
{
    uint64_t random = 1;
    for (size_t i = 0; i < ROW_COUNT; i++) {
        table[i] = checked(calloc(1, sizeof(struct row)));
        table[i]->key = (uint32_t)random_next(&random);
        tick();
    }
    return run_threads(THREAD_COUNT, answer);
}
