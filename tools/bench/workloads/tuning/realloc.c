/* Vectors that grow side by side through realloc: some by half, some a few elements at a time. */
#include "workload.h"

enum { VECTOR_COUNT = 256, APPEND_COUNT = 8, SMALL_VECTOR = 1024 };

struct vector {
    uint64_t *items;
    size_t count, capacity, final_count;
};

static void vector_append(struct vector *vector, bool exact, uint64_t item)
{
    size_t count = vector->count + APPEND_COUNT;
    if (count > vector->capacity) {
        vector->capacity = exact && count < SMALL_VECTOR ? count : count + count / 2;
        vector->items = checked(realloc(vector->items, vector->capacity * sizeof item));
    }
    while (vector->count < count)
        vector->items[vector->count++] = item++;
}

uint64_t workload_run(void)
{
    static struct vector vectors[VECTOR_COUNT];
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(8000000); i > 0; i--) {
        size_t index = random_below(&random, VECTOR_COUNT);
        struct vector *vector = &vectors[index];
        vector_append(vector, index % 2, i);
        if (vector->count >= vector->final_count) {
            sum = mix(sum, vector->items[0] + vector->items[vector->count / 2]);
            drop(vector->items);
            *vector = (struct vector){.final_count = random_size(&random, 16, 12)};
        }
        tick();
    }
    return sum;
}
