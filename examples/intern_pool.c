/* A string intern pool that forgets the strings that nobody uses. The pool holds each string by a
 * weak reference, and a queue tells it which entries to unlink. */
#include <genc.h>

#include <err.h>
#include <stdio.h>
#include <string.h>

enum { BUCKET_COUNT = 1 << 16, WORD_COUNT = 200000, KEEP_EVERY = 1000 };

struct entry {
    genc_ref *string;
    struct entry *next;
    size_t bucket;
};

static struct entry *buckets[BUCKET_COUNT];
static genc_queue *unused;
static size_t entry_count;

static size_t bucket_of(const char *text)
{
    size_t hash = 0;
    while (*text)
        hash = hash * 31 + (unsigned char)*text++;
    return hash % BUCKET_COUNT;
}

static void unlink_unused(void)
{
    for (genc_ref *ref; (ref = genc_queue_poll(unused)); entry_count--) {
        struct entry *entry = genc_ref_data(ref);
        struct entry **link = &buckets[entry->bucket];
        while (*link != entry)
            link = &(*link)->next;
        *link = entry->next;
    }
}

static const char *intern(const char *text)
{
    unlink_unused();
    size_t bucket = bucket_of(text);
    for (const struct entry *entry = buckets[bucket]; entry; entry = entry->next) {
        const char *known = genc_ref_get(entry->string);
        if (known && strcmp(known, text) == 0)
            return known;
    }
    char *copy = genc_strdup(text);
    struct entry *entry = genc_malloc(sizeof *entry);
    if (!copy || !entry || !(entry->string = genc_weak_new(copy, unused)))
        err(1, "intern");
    genc_ref_set_data(entry->string, entry);
    entry->bucket = bucket;
    entry->next = buckets[bucket];
    buckets[bucket] = entry;
    entry_count++;
    return copy;
}

static const char *intern_word(int number)
{
    char text[32];
    snprintf(text, sizeof text, "word %d", number);
    return intern(text);
}

int main(void)
{
    static const char *kept[WORD_COUNT / KEEP_EVERY];
    unused = genc_queue_new();
    if (!unused)
        err(1, "genc_queue_new");

    for (int number = 0; number < WORD_COUNT; number++) {
        const char *word = intern_word(number);
        if (number % KEEP_EVERY == 0)
            kept[number / KEEP_EVERY] = word;
    }
    genc_collect();

    for (int number = 0; number < WORD_COUNT; number += KEEP_EVERY)
        if (intern_word(number) != kept[number / KEEP_EVERY])
            errx(1, "word %d has two copies", number);
    printf("%d words interned, %d in use, %zu left in the pool\n", WORD_COUNT,
           WORD_COUNT / KEEP_EVERY, entry_count);
    return 0;
}
