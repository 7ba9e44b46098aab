/* keeper CODEC MODE [HOLDER] [SETTING=NUMBER...]
 *
 * Keeps ever more blocks, and knows them only by encoded names. The modes are:
 *   alone     nothing leaks
 *   wrapper   another caller of the same malloc wrapper leaks
 *   same      the very same call leaks, and that leak may be kept
 *   late      the very same call first leaks, and only then keeps blocks
 *   early     it first keeps them, and then leaks, and that leak may be kept */
#include "codecs.h"
#include "tests/hazards/hazard.h"

enum mode { ALONE, WRAPPER, SAME, LATE, EARLY };
static const char *const modes[] = {"alone", "wrapper", "same", "late", "early", NULL};

/* Where the names are. */
enum holder {
    TABLE,
    GLOBAL,
    STACK,
    MAPPING,
    SHUFFLED, /* a table in which they keep changing places */
    HASHED,   /* a half empty table, each beside its hash */
    RECORDS,  /* a table, each beside seven integers */
    CELLS,    /* one in each small block */
    NESTED,   /* in blocks that have only names themselves */
    CHAIN,    /* each in the block before */
    BRANCHES, /* each in its parent, in a binary tree */
    TREE,     /* there is one, of the root of a tree of plain pointers */
    LIST,     /* likewise, of a list's head */
};
static const char *const holders[] = {"table",    "global",  "stack", "mapping", "shuffled",
                                      "hashed",   "records", "cells", "nested",  "chain",
                                      "branches", "tree",    "list",  NULL};

enum { NEST_NAMES = 100, FIELD_BYTES = 56, GLOBAL_BYTES = 64 * MB, THREADS_MAX = 8 };

static enum mode mode;
static enum holder holding;
static const struct codec *codec;
static size_t block_bytes = 1000, kept_mb = 120, slack_mb = 150, leak_ratio = 4, stride_bytes = 24;
static size_t spread_bytes, skew_bytes, thread_count = 1, amount, seed = 1, waits, walk_count;
static size_t count; /* of each thread's blocks */
static size_t holder_bytes;
static volatile size_t frame_bytes = 1;
/* Or a thread's first few keyed names might stand alone beside another's leak, which hides them. */
static pthread_barrier_t in_step;

struct block {
    uintptr_t link;
    size_t id;
    char payload[]; /* starts with the names or pointers of a chain or tree */
};

struct store {
    char *names;
    char **cells;
    uint32_t *ids; /* by place, when shuffled */
    struct block *first, *last;
};

static uint64_t mix(uint64_t value)
{
    value = (value + seed) * 0x9e3779b97f4a7c15U;
    return (value ^ value >> 31) * 0xbf58476d1ce4e5b9U;
}

static OPAQUE void *checked_alloc(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        abort();
    return memory;
}

static size_t size_of(size_t id)
{
    return block_bytes + (spread_bytes ? (mix(id) >> 32) % spread_bytes : 0);
}

/* The frame has no fixed size, so genc cannot look through it to its callers. */
#define DEFINE_MAKER(title)                                                                        \
    static OPAQUE struct block *title(size_t id)                                                   \
    {                                                                                              \
        __asm__ volatile("" : : "r"(__builtin_alloca(frame_bytes)));                               \
        struct block *block = checked_alloc(size_of(id));                                          \
        *block = (struct block){.id = id};                                                         \
        memset(block->payload, 'a' + (int)(id % 26), size_of(id) - sizeof *block);                 \
        return block;                                                                              \
    }
DEFINE_MAKER(make_here)
DEFINE_MAKER(make_elsewhere)

static OPAQUE void *new_holder(size_t bytes)
{
    void *memory = calloc(1, bytes);
    EXPECT(memory);
    ADD(holder_bytes, bytes);
    return memory;
}

static struct block *decode(const char *name)
{
    return (struct block *)codec->decode(name);
}

static struct block *intact(struct block *block, size_t id)
{
    size_t last = size_of(id) - sizeof *block - 1;
    bool has_filler = size_of(id) > sizeof *block + 3 * NAME_MAX_BYTES;
    if (block->id != id || (has_filler && block->payload[last] != 'a' + (int)(id % 26)))
        fail(CORRUPT, "block %zu of %zu, at %p, was overwritten", id, count, (void *)block);
    return block;
}

/* Block `id` is a child of block (id - 1) / 2. */
static char *branch_of(struct store *store, size_t id)
{
    if (!id)
        return store->names;
    size_t parent_id = (id - 1) / 2;
    char *name = branch_of(store, parent_id);
    struct block *parent = holding == TREE && parent_id ? *(struct block **)name : decode(name);
    return intact(parent, parent_id)->payload + id % 2 * (holding == TREE ? 8 : codec->bytes);
}

/* In a chain, `store->last` is the block before. */
static char *place_of(struct store *store, size_t id)
{
    switch (holding) {
    case HASHED:
        return store->names + id * 1000003 % (2 * count) * (stride_bytes + 8);
    case RECORDS:
        return store->names + id * (stride_bytes + FIELD_BYTES);
    case CELLS:
        return store->cells[id] + skew_bytes;
    case NESTED:
        return (char *)decode(store->names + id / NEST_NAMES * stride_bytes) +
               id % NEST_NAMES * stride_bytes;
    case CHAIN:
        return id ? store->last->payload + skew_bytes : store->names;
    case BRANCHES:
    case TREE:
        return branch_of(store, id);
    case LIST:
        return store->names;
    default:
        return store->names + id * stride_bytes;
    }
}

static OPAQUE void keep(struct store *store, size_t id)
{
    struct block *block = make_here(id);
    if (codec->append) {
        store->first = id ? store->first : block;
        if (id)
            codec->append(&store->first->link, &store->last->link, &block->link);
        store->last = block;
        return;
    }
    if (holding == CELLS)
        store->cells[id] = new_holder(skew_bytes + stride_bytes);
    if (holding == NESTED && id % NEST_NAMES == 0)
        codec->encode(store->names + id / NEST_NAMES * stride_bytes,
                      (uintptr_t)new_holder(NEST_NAMES * stride_bytes));
    char *name = place_of(store, id);
    if (holding == SHUFFLED) {
        size_t other = (mix(id) >> 32) % (id + 1);
        if (other != id)
            codec->encode(name, codec->decode(place_of(store, other)));
        store->ids[id] = store->ids[other];
        store->ids[other] = (uint32_t)id;
        name = place_of(store, other);
    }
    if (holding == HASHED)
        memcpy(name + stride_bytes, &(uint64_t){mix(id)}, 8);
    if (holding == RECORDS)
        memcpy(name + stride_bytes,
               (uint64_t[]){id, 1700000000 + id / 7, mix(id) >> 44, mix(id + 1) >> 44,
                            mix(id + 2) >> 48, id * 3, id / 3},
               FIELD_BYTES);
    if (holding == LIST && id)
        block->link = codec->decode(name);
    if (holding == TREE && id)
        *(struct block **)name = block;
    else
        codec->encode(name, (uintptr_t)block);
    store->last = holding == CHAIN ? block : NULL;
}

static void leak_blocks(size_t leak_count)
{
    for (size_t i = 0; i < leak_count; i++)
        (mode == WRAPPER ? make_elsewhere : make_here)(count + i);
}

/* Leaks `leak_count` blocks at each step. */
static void check_all(struct store *store, size_t leak_count)
{
    struct block *before = codec->append && strstr(codec->title, "ring") ? store->last : NULL;
    struct block *here = store->first;
    for (size_t i = 0; i < count; i++) {
        if (codec->follow) {
            uintptr_t next = codec->follow((uintptr_t)before, &intact(here, i)->link);
            before = here;
            here = (struct block *)next;
        } else if (holding == LIST) {
            here = intact(i ? (struct block *)here->link : decode(store->names), count - 1 - i);
        } else {
            char *name = place_of(store, i);
            store->last = intact(holding == TREE && i ? *(struct block **)name : decode(name),
                                 holding == SHUFFLED ? store->ids[i] : i);
        }
        leak_blocks(leak_count);
    }
    ADD(victims_seen, (long)count);
}

static size_t table_bytes(void)
{
    size_t record_bytes = holding == HASHED    ? 2 * (stride_bytes + 8)
                          : holding == RECORDS ? stride_bytes + FIELD_BYTES
                                               : stride_bytes;
    return skew_bytes + (holding >= CHAIN || codec->append ? 1 : count) * record_bytes;
}

static void *run(void *unused)
{
    static _Alignas(16) char globals[GLOBAL_BYTES];
    static size_t global_bytes;
    leak_blocks(mode == LATE ? leak_ratio * count : 0);
    pthread_barrier_wait(&in_step);

    size_t bytes = (table_bytes() + 15) / 16 * 16;
    struct store store = {
        .names = holding == GLOBAL    ? globals + ADD(global_bytes, bytes) - bytes
                 : holding == STACK   ? __builtin_alloca(bytes)
                 : holding == MAPPING ? map_private(bytes)
                                      : new_holder(bytes),
        .cells = holding == CELLS ? new_holder(count * sizeof *store.cells) : NULL,
        .ids = holding == SHUFFLED ? new_holder(count * sizeof *store.ids) : NULL};
    EXPECT(LOAD(global_bytes) <= sizeof globals);
    ADD(holder_bytes, holding >= GLOBAL && holding <= MAPPING ? bytes : 0);
    store.names += skew_bytes;
    for (size_t id = 0; id < count; id++) {
        keep(&store, id);
        leak_blocks(mode == SAME || mode == WRAPPER ? leak_ratio : 0);
    }
    leak_blocks(mode == EARLY ? leak_ratio * count : 0);
    if (waits)
        EXPECT(write(STDOUT_FILENO, "\n", 1) == 1 && getchar() == EOF);
    pthread_barrier_wait(&in_step);
    for (size_t i = 0; i < walk_count; i++)
        check_all(&store, leak_ratio);
    check_all(&store, 0);
    return unused;
}

static int index_of(const char *word, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (!strcmp(word, words[i]))
            return i;
    fail(2, "what is %s?", word);
}

static void read_setting(char *word)
{
    static const char *const titles[] = {"block",  "kept",  "slack",   "ratio",  "stride",
                                         "spread", "skew",  "threads", "amount", "seed",
                                         "waits",  "walks", NULL};
    size_t *const values[] = {&block_bytes,  &kept_mb,      &slack_mb,   &leak_ratio,
                              &stride_bytes, &spread_bytes, &skew_bytes, &thread_count,
                              &amount,       &seed,         &waits,      &walk_count};
    const char *title = strsep(&word, "=");
    if (word)
        *values[index_of(title, titles)] = strtoul(word, NULL, 0);
    else
        holding = (enum holder)index_of(title, holders);
}

int main(int argc, char **argv)
{
    EXPECT(argc >= 3);
    mode = (enum mode)index_of(argv[2], modes);
    for (int i = 3; i < argc; i++)
        read_setting(argv[i]);
    codec = codec_open(argv[1], (unsigned)amount, mix(0));
    EXPECT(codec && thread_count <= THREADS_MAX);
    stride_bytes = stride_bytes > codec->bytes ? stride_bytes : codec->bytes;
    size_t inner_bytes = holding == CHAIN      ? skew_bytes + codec->bytes
                         : holding == BRANCHES ? 2 * codec->bytes
                         : holding == TREE     ? 16
                                               : 0;
    if (block_bytes < sizeof(struct block) + inner_bytes)
        block_bytes = sizeof(struct block) + inner_bytes;
    count = kept_mb * MB / (block_bytes + spread_bytes / 2) / thread_count;

    pthread_barrier_init(&in_step, NULL, (unsigned)thread_count);
    pthread_t threads[THREADS_MAX];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, MB + (holding == STACK ? table_bytes() : 0));
    bool uses_main = holding != STACK;
    for (size_t i = uses_main; i < thread_count; i++)
        EXPECT(pthread_create(&threads[i], &attributes, run, NULL) == 0);
    if (uses_main)
        run(NULL);
    for (size_t i = uses_main; i < thread_count; i++)
        join(threads[i]);

    /* A small block takes a slot of a multiple of 16 bytes, and a side word. */
    size_t overhead_bytes = count * thread_count * (holding == CELLS ? 32 : 16);
    size_t bound_mb = kept_mb * 5 / 4 + (holder_bytes + overhead_bytes) / MB + slack_mb;
    return verdict_within(mode == SAME || mode == EARLY ? 0 : (long)bound_mb);
}
