/* Threads keep blocks by names, from the call that also leaks. They move the names between pages
 * and encodings, free named blocks, reallocate and protect their tables, and fork. */
/* env: GENC_QUARANTINE=4M GENC_COLLECT_EVERY=4M */
#include "hazard.h"

enum { PAGE = 4096, ENTRIES = 2048, ROUNDS = 24, STEPS = 200, FORMS = 4 };

struct entry {
    _Alignas(64) uint64_t id;
    unsigned form;
    union {
        uint64_t word;
        char text[24];
    };
};

#define TABLE_BYTES (ENTRIES * sizeof(struct entry))

static OPAQUE void encode(struct entry *entry, void *block, uint64_t id, unsigned form)
{
    uintptr_t address = (uintptr_t)block;
    *entry = (struct entry){.id = id, .form = form};
    if (form == 0)
        snprintf(entry->text, sizeof entry->text, "%lu", address);
    else
        entry->word = form == 1   ? ~address
                      : form == 2 ? address << 2 | 1
                                  : address - (uintptr_t)&entry->word;
}

static OPAQUE void *decode(const struct entry *entry)
{
    uintptr_t address = entry->form == 0   ? strtoul(entry->text, NULL, 10)
                        : entry->form == 1 ? ~entry->word
                        : entry->form == 2 ? entry->word >> 2
                                           : entry->word + (uintptr_t)&entry->word;
    check((void *)address, BLOCK, entry->id);
    return (void *)address;
}

static void step(struct entry *table, unsigned *seed)
{
    struct entry *from = &table[rand_r(seed) % ENTRIES];
    struct entry *to = &table[rand_r(seed) % ENTRIES];
    if (from == to)
        return;
    void *replaced = decode(to);
    if (rand_r(seed) % 2)
        free(replaced);
    encode(to, decode(from), from->id, (unsigned)rand_r(seed) % FORMS);
    uint64_t id = (uint64_t)rand_r(seed);
    encode(from, victim_new(BLOCK, id), id, (unsigned)rand_r(seed) % FORMS);
}

static struct entry *move(struct entry *old)
{
    struct entry *table = aligned_alloc(PAGE, TABLE_BYTES);
    EXPECT(table);
    for (uint64_t i = 0; i < ENTRIES; i++)
        encode(&table[i], old ? decode(&old[i]) : victim_new(BLOCK, i), old ? old[i].id : i,
               i % FORMS);
    free(old);
    return table;
}

static void check_in_child(struct entry *table)
{
    pid_t child = fork();
    if (child == 0) {
        leak(BLOCK, 16 * MB);
        move(table);
        _exit(victims_damaged ? CORRUPT : 0);
    }
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child);
    ADD(victims_damaged, status != 0);
}

static void *churn(void *argument)
{
    unsigned seed = (unsigned)(uintptr_t)argument;
    struct entry *table = move(NULL);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < STEPS; i++) {
            step(table, &seed);
            leak(BLOCK, MB / STEPS);
        }
        EXPECT(mprotect(table, TABLE_BYTES, round % 2 ? PROT_NONE : PROT_READ) == 0);
        leak(BLOCK, MB);
        EXPECT(mprotect(table, TABLE_BYTES, PROT_READ | PROT_WRITE) == 0);
        if (round % 8 == 7)
            table = move(table);
        if (round == ROUNDS / 2)
            check_in_child(table);
    }
    return move(table);
}

int main(void)
{
    warm_up(BLOCK);
    pthread_t threads[3];
    for (int i = 0; i < COUNT(threads); i++)
        threads[i] = start(churn, (void *)(uintptr_t)i);
    for (int i = 0; i < COUNT(threads); i++)
        join(threads[i]);
    return verdict_within(100);
}
