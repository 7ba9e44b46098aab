#include "gc/heap/span.h"
#include "gc/resize.h"
#include "tests/unit/blocks.h"

enum { HELD = 20000, BATCH = 100, ARENAS = 3 };

static struct slot held[HELD];
static size_t held_count;

static char *first_byte(struct slot slot)
{
    return slot.block;
}

static char *last_byte(struct slot slot)
{
    return (char *)slot.block + unit_of((uintptr_t)slot.block)->slot_bytes - 1;
}

static void take_some(unsigned arena)
{
    static const size_t sizes[] = {1, 40, 256, 1000, 5000, 70000};
    unsigned class_index = class_for(sizes[random_below(GENC_COUNT(sizes))], GRANULE_BYTES);
    size_t wanted = 1 + random_below(BATCH);
    size_t count = arena_take(arena, class_index, held + held_count, wanted, 0);
    REQUIRE(count >= 1 && count <= wanted);
    for (; count > 0; count--) {
        struct slot slot = held[held_count++];
        REQUIRE(word_site(*slot.word) == SITE_CACHED);
        block_publish(slot.block, slot.word, SITE_MALLOC);
        *first_byte(slot) = *last_byte(slot) = 1;
        struct block block;
        REQUIRE(block_find_exact(slot.block, &block) && block.word == slot.word);
        REQUIRE(block.slot_bytes == size_classes[class_index].slot_bytes);
    }
}

/* A batch mixes classes, spans and arenas. */
static void give_some(void)
{
    struct slot batch[BATCH];
    size_t count = 1 + random_below(GENC_MIN(held_count, BATCH));
    for (size_t i = 0; i < count; i++) {
        struct slot *chosen = &held[random_below(held_count)];
        batch[i] = *chosen;
        *chosen = held[--held_count];
        REQUIRE(*first_byte(batch[i]) && *last_byte(batch[i]));
        word_set_site(batch[i].word, SITE_CACHED);
    }
    arena_give(batch, count);
}

struct census {
    size_t count, bytes;
    uintptr_t end;
};

static void count_block(struct block block, void *context)
{
    struct census *census = context;
    REQUIRE(block.start >= census->end);
    *census = (struct census){census->count + 1, census->bytes + block.slot_bytes,
                              block.start + block.slot_bytes};
}

/* A slot that was handed out twice would be counted once. */
static void check_census(void)
{
    struct census census = {0};
    check_tables();
    span_each_block(count_block, &census);
    REQUIRE(census.count == held_count && census.bytes == heap_used_bytes());
}

START_TEST(slots_are_neither_shared_nor_lost)
{
    start_heap();
    unsigned arenas[ARENAS];
    for (size_t i = 0; i < ARENAS; i++)
        arenas[i] = arena_join();
    ck_assert_uint_ne(arenas[0], arenas[1]);
    for (int round = 0; round < 6000; round++) {
        bool growing = round / 1000 % 2 == 0;
        if (held_count + BATCH <= HELD && (!held_count || random_below(8) < (growing ? 7 : 3)))
            take_some(arenas[random_below(ARENAS)]);
        else
            give_some();
        if (round % 500 == 0)
            arena_tick();
        if (round % 200 == 0)
            arena_return_pages((enum arena_reach)random_below(3), &(size_t){random_below(8 * MIB)});
        if (round % 50 == 0)
            check_census();
    }
    while (held_count)
        give_some();
    arena_trim();
    check_census();
    ck_assert_uint_eq(heap.span_bytes, 0);
    ck_assert_uint_eq(heap_loose_bytes(), 0);
}
END_TEST

START_TEST(the_fullest_span_is_filled_first)
{
    enum { SPANS = 4, SLOTS = 64 };
    static struct slot slots[SPANS][SLOTS];
    static const size_t free_counts[] = {60, 20, 40, 0};
    start_heap();
    unsigned class_index = class_for(UNIT_BYTES / SLOTS - 1, GRANULE_BYTES);
    for (size_t i = 0; i < SPANS; i++)
        ck_assert_uint_eq(arena_take(0, class_index, slots[i], SLOTS, 0), SLOTS);
    for (size_t i = 0; i < SPANS; i++)
        arena_give(slots[i], free_counts[i]);
    for (size_t count = 20; count <= 60; count += 20)
        ck_assert_uint_eq(arena_take(0, class_index, held, SLOTS, 0), count);
}
END_TEST

/* The marker's stack may still name the slots. */
START_TEST(an_empty_span_outlives_an_open_cycle)
{
    start_heap();
    take_some(0);
    heap_set_marking(true);
    while (held_count)
        give_some();
    arena_trim();
    ck_assert_uint_gt(heap.span_bytes, 0);
    heap_set_marking(false);
    ck_assert_pstr_eq(collect_now(PLAN_MINOR, "test"), NULL);
    ck_assert_uint_eq(heap.span_bytes, 0);
}
END_TEST

static void *allocate_and_free(void *unused)
{
    for (size_t bytes = 1; bytes < MIB; bytes += bytes / 4 + 1)
        alloc_free((void *)new_block(bytes, SITE_MALLOC).start);
    return unused;
}

START_TEST(a_thread_that_ends_returns_its_cache)
{
    start_heap();
    pthread_t thread = 0;
    ck_assert_int_eq(pthread_create(&thread, NULL, allocate_and_free, NULL), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    check_census();
}
END_TEST

static unsigned char *take_block(size_t bytes, bool zeroed)
{
    void *block = zeroed ? alloc_try_zeroed(bytes, SITE_MALLOC) : alloc_try(bytes, SITE_MALLOC);
    struct alloc_request request = {.bytes = bytes, .zeroed = zeroed, .site = SITE_MALLOC};
    return block ? block : alloc_block(&request);
}

/* Slots that a refill has zeroed share their bins with dirty ones, and cycles pass over both. */
START_TEST(a_zeroed_block_is_zero_wherever_its_slot_has_been)
{
    static const unsigned char zeros[8 * KIB];
    static unsigned char *blocks[4000];
    start_heap();
    for (int round = 0; round < 60; round++) {
        for (size_t i = 0; i < GENC_COUNT(blocks); i++) {
            size_t bytes = random_below((size_t)32 << random_below(8));
            bool zeroed = random_below(2);
            blocks[i] = blocks[i] ? blocks[i] : take_block(bytes, false);
            unsigned char *block = take_block(bytes, zeroed);
            size_t usable_bytes = alloc_usable_bytes(block);
            REQUIRE(!zeroed || memcmp(block, zeros, usable_bytes) == 0);
            memset(block, 0xff, usable_bytes);
            alloc_free(blocks[i]);
            blocks[i] = block;
        }
        for (size_t i = random_below(GENC_COUNT(blocks)); i < GENC_COUNT(blocks); i++) {
            alloc_free(blocks[i]);
            blocks[i] = NULL;
        }
        if (round % 10 == 9)
            ck_assert_ptr_null(collect_now(PLAN_FULL, "test"));
    }
}
END_TEST

START_TEST(a_block_that_grows_leaves_no_span_in_each_class)
{
    for (size_t bytes = 40 * KIB; bytes < CLASS_MAX_SLOT_BYTES; bytes += KIB)
        alloc_free((void *)new_block(bytes, SITE_MALLOC).start);
    ck_assert_uint_le(heap_span_bytes(), MIB);
    check_tables();
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, slots_are_neither_shared_nor_lost);
    tcase_add_test(tests, the_fullest_span_is_filled_first);
    tcase_add_test(tests, an_empty_span_outlives_an_open_cycle);
    tcase_add_test(tests, a_thread_that_ends_returns_its_cache);
    tcase_add_test(tests, a_zeroed_block_is_zero_wherever_its_slot_has_been);
    tcase_add_test(tests, a_block_that_grows_leaves_no_span_in_each_class);
}
