/* For each line of input, loses 100 blocks and caches 100 more, then echoes the line. */
#include "subject.h"

#include <stdio.h>

struct entry {
    struct entry *next;
    void *value;
};

static struct {
    long count;
    struct entry *first;
} volatile cache;

static SEPARATE void lose_buffer(void)
{
    escape(malloc(300));
}

static SEPARATE void *make_value(void)
{
    return escape(calloc(1, 1000));
}

static SEPARATE void cache_insert(void)
{
    struct entry *entry = malloc(sizeof *entry);
    *entry = (struct entry){cache.first, make_value()};
    cache.first = entry;
    cache.count++;
}

static SEPARATE void *make_scratch(void)
{
    return escape(calloc(1, 7777));
}

static SEPARATE void serve(void)
{
    void *volatile scratch = make_scratch();
    char line[64] = "ready\n";
    while (scrub(), fputs(line, stdout), fflush(stdout), fgets(line, sizeof line, stdin)) {
        for (volatile int i = 0; i < 100; i++) {
            lose_buffer();
            cache_insert();
        }
    }
    free(scratch);
    NO_TAIL_CALL();
}

int main(void)
{
    serve();
    return 0;
}
