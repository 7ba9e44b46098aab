/* Text processing: strings of mixed lengths are sliced, joined and copied, and a few are kept. */
#include "workload.h"

#include <string.h>

enum { TEXT_BYTES = 4096, KEPT_COUNT = 20000, KEEP_ONE_IN = 4 };

static char text[TEXT_BYTES];
static char *kept[KEPT_COUNT];

static char *random_slice(uint64_t *random, unsigned doublings)
{
    size_t length = random_size(random, 4, doublings);
    return checked(strndup(text + random_below(random, TEXT_BYTES - length), length));
}

static char *join(const char *left, const char *right)
{
    char *joined = TAKE(strlen(left) + strlen(right) + 2);
    stpcpy(stpcpy(stpcpy(joined, left), "="), right);
    return joined;
}

static uint64_t string_consume(char *string)
{
    size_t length = string ? strlen(string) : 0;
    uint64_t sum = length ? length + (uint8_t)string[length / 2] : 0;
    drop(string);
    return sum;
}

uint64_t workload_run(void)
{
    uint64_t random = 1, sum = 0;
    for (size_t i = 0; i < TEXT_BYTES; i++)
        text[i] = (char)('a' + random_below(&random, 26));
    for (size_t i = scaled(2000000); i > 0; i--) {
        char *key = random_slice(&random, 3);
        char *value = random_slice(&random, 7);
        char *line = join(key, value);
        if (i % KEEP_ONE_IN == 0) {
            char **slot = &kept[random_below(&random, KEPT_COUNT)];
            sum = mix(sum, string_consume(*slot));
            *slot = checked(strdup(line));
        }
        drop(key);
        drop(value);
        sum = mix(sum, string_consume(line));
        tick();
    }
    for (size_t i = 0; i < KEPT_COUNT; i++)
        sum = mix(sum, string_consume(kept[i]));
    return sum;
}
