/* Builds a seeded random graph both in the heap and in the model, and compares the two after every
 * burst of cycles, while other threads read the references. The environment picks the cycles.
 *
 * Each node has a weak and a phantom observer, which tell what the collector decided. The graph
 * changes only while collection is paused, so the model knows the graph at every final stop,
 * though a sliced cycle stays open across changes. Readers can only make a node live longer, so
 * they are parked for the comparisons that demand that nothing lives too long. They do change what
 * dies when, so a seed that failed may take several runs to fail again.
 *
 * Usage: property FIRST_SEED SEEDS ROUNDS */
#include "tests/api/model.h"
#include "tests/api/tools.h"

#include <err.h>

enum { READERS = 2, CHANGES_PER_ROUND = 12, EXACT_EVERY = 40, BALLAST_BLOCKS = 20000 };
enum { CHURN_BYTES = 48 * 1024 };

struct node {
    uint64_t stamp;
    uint64_t id; /* modulo NODES, its index in the model */
    void *links[LINKS];
};

static struct model model;
static uint64_t seed, state, next_id;
static size_t unforced_deaths, finalizer_runs;
static bool may_resurrect;

static root roots[ROOTS], ballast;
static genc_queue *queue;
static struct observers {
    genc_ref *volatile weak, *volatile phantom;
} observers[NODES];

static sem_t parked, released;
static bool readers_park;

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : errx(1, "seed %lu, line %d: %s", seed, __LINE__, #condition))

static uint32_t pick(size_t limit)
{
    return random_below(&state, limit);
}

static int index_of(const struct node *node)
{
    return node ? (int)(node->id % NODES) : NO_NODE;
}

static struct node *checked(struct node *node, int index)
{
    REQUIRE(index == NO_NODE ? !node
                             : model.nodes[index].exists && has_stamp(node, model.nodes[index].id));
    return node;
}

static struct node *observed_node(int index)
{
    return checked(genc_ref_get(observers[index].weak),
                   model.nodes[index].is_observed ? index : NO_NODE);
}

static genc_ref *observer_new(genc_ref *ref, int index)
{
    REQUIRE(genc_ref_set_data(ref, &observers[index]) == 0);
    return ref;
}

/* Whatever is about to be linked or finalized needs an observer again. */
static struct node *observe(struct node *node)
{
    int index = index_of(node);
    if (!model.nodes[index].is_observed)
        observers[index].weak = observer_new(genc_weak_new(node, queue), index);
    model.nodes[index].is_observed = true;
    return node;
}

static struct node *follow(const struct node *node, int slot)
{
    const struct model_link *link = &model.nodes[index_of(node)].links[slot];
    void *holder = node->links[slot];
    switch (link->kind) {
    case LINK_STRONG:
        return checked(holder, link->target);
    case LINK_HANDLE:
        return checked(genc_handle_get(holder), link->target);
    case LINK_ENTRY:
        REQUIRE(genc_map_count(holder) == (link->target != NO_NODE));
        return link->target == NO_NODE
                   ? NULL
                   : checked(genc_map_get(holder, observed_node(link->key)), link->target);
    default:
        return checked(genc_ref_get(holder), link->target);
    }
}

static void root_set(struct node *node)
{
    size_t slot = pick(ROOTS);
    roots[slot] = node;
    model.roots[slot] = index_of(node);
}

/* Some node: the end of a walk from a root or, at times, one that only its observer reaches. */
static struct node *node_pick(void)
{
    size_t slot = pick(ROOTS);
    struct node *node =
        pick(8) ? checked(roots[slot], model.roots[slot]) : observed_node((int)pick(NODES));
    for (int steps = (int)pick(12); node && steps; steps--) {
        struct node *next = follow(node, (int)pick(LINKS));
        node = next ? next : node;
    }
    return node ? observe(node) : NULL;
}

static struct node *node_new(void)
{
    static const size_t offsets[LINKS] = {16, 24, 32};
    uint64_t id = (next_id += NODES) + pick(NODES);
    if (model.nodes[id % NODES].exists)
        return node_pick();
    size_t size = sizeof(struct node) + (pick(64) ? 16 + pick(300) : 300000);
    struct node *node = pick(3) == 0 ? calloc(1, size)
                        : pick(2)    ? genc_malloc(size)
                                     : genc_malloc_typed(genc_layout_new(56, offsets, LINKS));
    REQUIRE(node);
    node->id = id;
    int index = index_of(stamped(node, id));
    model.nodes[index] = (struct model_node){.exists = true, .id = id};
    for (int slot = 0; slot < LINKS; slot++)
        model.nodes[index].links[slot].target = NO_NODE;
    observers[index].phantom = observer_new(genc_phantom_new(node, queue), index);
    return observe(node);
}

static void link_set(struct node *node, struct node *target)
{
    struct node *key = node_pick();
    enum link_kind kind = target && key && pick(3) ? pick(LINK_KINDS) : LINK_STRONG;
    void *holder = kind == LINK_STRONG   ? (void *)target
                   : kind == LINK_HANDLE ? (void *)genc_handle_new(target)
                   : kind == LINK_SOFT   ? (void *)genc_soft_new(target, NULL)
                   : kind == LINK_WEAK   ? (void *)genc_weak_new(target, NULL)
                                         : (void *)genc_map_new();
    REQUIRE(kind != LINK_ENTRY || genc_map_put(holder, key, target) == 0);
    size_t slot = pick(LINKS);
    node->links[slot] = holder;
    model.nodes[index_of(node)].links[slot] =
        (struct model_link){kind, index_of(target), key ? index_of(key) : 0};
}

static void finalize(void *block, void *data)
{
    struct model_node *node = &model.nodes[index_of(block)];
    checked(block, index_of(block));
    REQUIRE(node->finalizer == QUEUED);
    checked(data, node->finalizer_data);
    for (int slot = 0; slot < LINKS; slot++)
        follow(block, slot);
    node->finalizer = NO_FINALIZER;
    finalizer_runs++;
    if (may_resurrect && pick(4) == 0)
        root_set(data && pick(2) ? data : block);
}

static void finalizer_set(struct node *node, struct node *data)
{
    REQUIRE(genc_finalize(node, finalize, data) == 0);
    model.nodes[index_of(node)].finalizer = REGISTERED;
    model.nodes[index_of(node)].finalizer_data = index_of(data);
}

static APART void change(void)
{
    struct node *node = node_pick();
    uint32_t choice = pick(100);
    if (!node || choice < 2)
        root_set(pick(2) ? node_pick() : node_new());
    else if (choice < 60)
        link_set(node, node_new());
    else if (choice < 85)
        link_set(node, pick(5) ? node_pick() : NULL);
    else
        finalizer_set(node, pick(2) ? node_new() : NULL);
}

static APART void free_one(void)
{
    int index = (int)pick(NODES);
    if (!model.nodes[index].is_observed || model_is_pointed_to(&model, index))
        return;
    free(observed_node(index));
    model_free(&model, index);
    for (int i = 0; i < 2; i++)
        REQUIRE(genc_ref_data(genc_queue_poll(queue)) == &observers[index]);
}

static APART void compare(enum cycles cycles)
{
    struct outcome outcome = {0};
    for (genc_ref *ref; (ref = genc_queue_poll(queue));) {
        struct observers *pair = genc_ref_data(ref);
        REQUIRE(ref == pair->weak || ref == pair->phantom);
        (ref == pair->weak ? outcome.weak_cleared : outcome.phantom_enqueued)[pair - observers] =
            true;
        unforced_deaths += cycles == ANY_CYCLES;
    }
    int index;
    const char *broken = model_apply(&model, &outcome, cycles, &index);
    if (broken)
        errx(1, "seed %lu, node %d: %s", seed, index, broken);
    genc_finalizers_run();
    for (index = 0; index < NODES; index++)
        REQUIRE(model.nodes[index].finalizer != QUEUED);
}

static APART void collect_and_compare(enum cycles cycles)
{
    size_t bytes = cycles == ANY_CYCLES ? pick(CHURN_BYTES) : 0;
    wipe();
    genc_resume();
    if (cycles == ONE_FULL_CYCLE)
        genc_collect();
    else if (cycles == SHORTAGE)
        REQUIRE(!genc_malloc_atomic(1023 * MIB));
    churn(bytes, sizeof(struct node) + 16);
    genc_pause();
    compare(cycles);
}

static APART void read_some(uint64_t *reader_state)
{
    for (int i = 0; i < 200; i++) {
        genc_ref *ref = observers[random_below(reader_state, NODES)].weak;
        const struct node *node = ref ? genc_ref_get(ref) : NULL;
        if (node && i == 0)
            usleep(50);
        REQUIRE(!node || has_stamp(node, node->id));
    }
}

static void *reader(void *argument)
{
    for (uint64_t reader_state = (uintptr_t)argument;;) {
        read_some(&reader_state);
        if (!__atomic_load_n(&readers_park, __ATOMIC_ACQUIRE))
            continue;
        wipe();
        sem_post(&parked);
        semaphore_take(&released);
        sem_post(&parked);
    }
    return NULL;
}

static void set_readers_parked(bool park)
{
    __atomic_store_n(&readers_park, park, __ATOMIC_RELEASE);
    for (int i = 0; i < READERS && !park; i++)
        sem_post(&released);
    for (int i = 0; i < READERS; i++)
        semaphore_take(&parked);
}

static void compare_exactly(void)
{
    set_readers_parked(true);
    for (int i = 0; i < 20; i++)
        free_one();
    may_resurrect = pick(3);
    collect_and_compare(ONE_FULL_CYCLE);
    if (!may_resurrect) {
        collect_and_compare(ONE_FULL_CYCLE);
        collect_and_compare(SHORTAGE);
    }
    may_resurrect = true;
    set_readers_parked(false);
}

/* Gives a sliced cycle enough to mark that it takes several slices. */
static APART void ballast_build(void)
{
    for (int i = 0; i < BALLAST_BLOCKS; i++) {
        void **block = genc_malloc(100);
        *block = ballast;
        ballast = block;
    }
}

static void run(unsigned long rounds)
{
    state = seed;
    REQUIRE(genc_option_set("GENC_MAX_HEAP", "1G") == 0);
    genc_finalizers_set_mode(GENC_FINALIZERS_MANUAL);
    queue = genc_queue_new();
    for (int i = 0; i < ROOTS; i++)
        model.roots[i] = NO_NODE;
    ballast_build();
    sem_init(&parked, 0, 0);
    sem_init(&released, 0, 0);
    for (uintptr_t i = 0; i < READERS; i++)
        REQUIRE(pthread_create(&(pthread_t){0}, NULL, reader, (void *)(seed + i)) == 0);

    genc_pause();
    for (unsigned long round = 1; round <= rounds; round++) {
        for (int i = 0; i < CHANGES_PER_ROUND; i++)
            change();
        collect_and_compare(ANY_CYCLES);
        if (round % EXACT_EVERY == 0)
            compare_exactly();
    }
    printf("seed %lu: %lu cycles, %zu observers fired unforced, %zu finalizers\n", seed,
           cycle_count(), unforced_deaths, finalizer_runs);
    REQUIRE(unforced_deaths && finalizer_runs);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: property FIRST_SEED SEEDS ROUNDS");
    seed = strtoul(argv[1], NULL, 10);
    for (uint64_t end = seed + strtoul(argv[2], NULL, 10); seed < end; seed++) {
        int status = 0;
        if (fork() == 0) {
            run(strtoul(argv[3], NULL, 10));
            return 0;
        }
        REQUIRE(wait(&status) > 0 && status == 0);
    }
    return 0;
}
