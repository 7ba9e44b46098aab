/* The scanners, each against the rules for pointers and against the independent tracer. */
#include "base/sys.h"
#include "gc/collect/mark/mark.h"
#include "gc/collect/mark/pointer.h"
#include "gc/collect/trace.h"
#include "gc/heap/span.h"
#include "tests/unit/blocks.h"

#include <string.h>

#define TAG ((uint64_t)0xbeef << POINTER_BITS)

static const char *const scanners[] = {"portable", "auto"};

static struct marking {
    struct block root;
    bool is_starved;
    bool is_viewed; /* the root is read as a mapping would be, a piece at a time */
    enum mark_status status;
    size_t refusal_count, marked_count, disagreement_count;
    struct trace trace;
} marking;

static bool refuse_mmap(long number, const long arguments[6])
{
    (void)arguments;
    if (number == SYS_mmap)
        GENC_ADD(marking.refusal_count, 1);
    return number == SYS_mmap;
}

/* Tagged pointers deep into a block count if the marker thought so. */
static bool follow_sure(const struct trace_edge *edge, void *context)
{
    (void)context;
    return edge->value == pointer_address(edge->value) || mark_is_set(edge->to) ||
           pointer_address(edge->value) < edge->to.start + TAGGED_SURE_BYTES;
}

static void compare(struct block block, void *unused)
{
    (void)unused;
    marking.marked_count += mark_is_set(block);
    marking.disagreement_count += mark_is_set(block) != trace_is_marked(&marking.trace, block);
}

static void whiten(struct block block, void *unused)
{
    (void)unused;
    word_set_state(block.word, STATE_NEW);
}

static void mark_and_trace(void *unused)
{
    (void)unused;
    span_each_block(whiten, NULL);
    colour_begin(true, 4, 0);
    if (!mark_begin(false, false))
        return;
    sys_veto = marking.is_starved ? refuse_mmap : NULL;
    for (size_t at = 0; marking.is_viewed && at < marking.root.slot_bytes; at += PAGE_BYTES) {
        uintptr_t start = marking.root.start + at;
        mark_root_view(&(struct view){start, (const void *)start, PAGE_BYTES});
    }
    mark_block(marking.root);
    marking.status = mark_drain(MARK_NO_DEADLINE);
    sys_veto = NULL;
    mark_end();

    trace_open(&marking.trace, follow_sure, NULL);
    trace_block(&marking.trace, marking.root);
    trace_drain(&marking.trace);
    span_each_block(compare, NULL);
    trace_close(&marking.trace);
}

/* Returns how many blocks are marked, the root included. */
static size_t mark_as(struct marking how)
{
    marking = how;
    marking.status = MARK_LATE;
    while_stopped(mark_and_trace, NULL);
    REQUIRE(marking.status == MARK_DONE && !marking.trace.failure);
    REQUIRE(marking.disagreement_count == 0);
    return marking.marked_count;
}

static size_t mark_from(struct block root)
{
    return mark_as((struct marking){.root = root});
}

static void start_scanner(int index)
{
    start_heap();
    set_option("GENC_SCANNER", scanners[index]);
}

static void store(struct block block, size_t offset, uint64_t value)
{
    memcpy((char *)block.start + offset, &value, sizeof value);
}

static bool keeps(struct block root, size_t offset, uint64_t value, struct block target)
{
    store(root, offset, value);
    mark_from(root);
    store(root, offset, 0);
    return mark_is_set(target);
}

START_TEST(pointer_shapes_keep_what_they_should)
{
    start_scanner(_i);
    struct block root = new_block(20, SITE_MALLOC);
    const size_t sizes[] = {100, 5000, MIB};
    for (size_t i = 0; i < 2 * GENC_COUNT(sizes); i++) {
        struct block block = new_block(sizes[i / 2], SITE_MALLOC);
        ck_assert(keeps(root, 0, block.start, block));
        ck_assert(keeps(root, 0, block.start + sizes[i / 2], block));
        ck_assert(keeps(root, 0, block.start + block.slot_bytes - 1, block));
        ck_assert(!keeps(root, 0, block.start + block.slot_bytes, block));
        ck_assert(keeps(root, 0, block.start - 1, block));
        ck_assert(keeps(root, 0, block.start - 8, block));
        ck_assert(!keeps(root, 0, block.start - 9, block));
        ck_assert(keeps(root, 3, TAG | (block.start + 63), block));
        ck_assert(keeps(root, 8, TAG | (block.start + sizes[i / 2]), block));
    }
}
END_TEST

START_TEST(a_pointer_to_its_own_end_does_not_keep_the_neighbour)
{
    start_scanner(_i);
    struct block first = new_block(44, SITE_MALLOC);
    struct block second = new_block(44, SITE_MALLOC);
    ck_assert_uint_eq(second.start, first.start + first.slot_bytes);
    ck_assert(!keeps(first, 0, first.start + 44, second));
}
END_TEST

/* Each source has one pointer, at an offset of its own, so every lane and seam is needed. */
START_TEST(a_pointer_is_found_at_any_offset)
{
    start_scanner(_i);
    struct block root = new_block(MIB, SITE_MALLOC);
    size_t count = 0;
    for (size_t bytes = 8; bytes < 300; bytes += GRANULE_BYTES) {
        for (size_t offset = 0; offset <= bytes; offset++) {
            struct block source = new_block(bytes, SITE_MALLOC);
            store(source, offset, new_block(500, SITE_ATOMIC).start);
            store(root, 8 * count++, source.start);
        }
    }
    for (size_t page = 32; page < MIB / PAGE_BYTES; page++)
        store(root, page * PAGE_BYTES - page % 7 - 1, new_block(500, SITE_ATOMIC).start);
    ck_assert_uint_eq(mark_from(root), 1 + 2 * count + MIB / PAGE_BYTES - 32);
}
END_TEST

/* Only a few blocks are ever on the stack, which scanners treat apart. */
START_TEST(a_list_is_followed_through_links_at_any_offset)
{
    start_scanner(_i);
    struct block head = new_block(8, SITE_MALLOC);
    size_t count = 1;
    for (size_t bytes = 8; bytes < 300; bytes += GRANULE_BYTES) {
        for (size_t offset = 0; offset <= bytes; offset++, count++) {
            struct block node = new_block(bytes, SITE_MALLOC);
            store(node, offset, (head.start + count % 3 * 4) | (count % 5 ? 0 : TAG));
            head = node;
        }
    }
    ck_assert_uint_eq(mark_from(head), count);
}
END_TEST

START_TEST(a_pointer_is_found_at_either_end_of_a_view_of_any_size)
{
    start_scanner(_i);
    colour_begin(true, 4, 0);
    ck_assert(mark_begin(false, false));
    for (size_t size = 2 * POINTER_BYTES; size < 300; size++) {
        unsigned char bytes[300 + POINTER_BYTES] = {0};
        const size_t offsets[] = {0, size - POINTER_BYTES, size};
        struct block blocks[GENC_COUNT(offsets)];
        for (size_t i = 0; i < GENC_COUNT(offsets); i++) {
            blocks[i] = new_block(24, SITE_ATOMIC);
            memcpy(bytes + offsets[i], &blocks[i].start, POINTER_BYTES);
        }
        mark_view(&(struct view){(uintptr_t)bytes, bytes, size});
        REQUIRE(mark_is_set(blocks[0]) && mark_is_set(blocks[1]) && !mark_is_set(blocks[2]));
    }
}
END_TEST

static uint64_t random_pointer(struct block block)
{
    uintptr_t edge = block.start + (random_below(2) ? block.slot_bytes : 0);
    uintptr_t address = random_below(2) ? edge + random_below(96) - 16
                                        : block.start + random_below(block.slot_bytes);
    /* Deeper down, whether a tagged pointer counts depends on its surroundings. */
    bool may_tag = address - block.start < TAGGED_SURE_BYTES;
    return address | (random_below(4) || !may_tag ? 0 : TAG);
}

START_TEST(scanners_agree_with_the_tracer_on_random_graphs)
{
    static struct block blocks[6000];
    start_scanner(_i);
    for (size_t i = 0; i < GENC_COUNT(blocks); i++) {
        size_t bytes = 8 + random_below((size_t)16 << random_below(i % 100 ? 7 : 17));
        blocks[i] = new_block(bytes, i % 10 == 9 ? SITE_ATOMIC : SITE_MALLOC);
        /* Noise that is rich in the byte that the scanners look for. */
        for (size_t at = 0; at < GENC_MIN(bytes, 256); at++)
            ((uint8_t *)blocks[i].start)[at] =
                random_below(4) ? (uint8_t)random_next() : pointer_window_byte();
    }
    for (size_t i = 1; i < GENC_COUNT(blocks); i += 17)
        alloc_free((void *)blocks[i].start);
    size_t marked_count = 0;
    for (int round = 0; round < 12; round++) {
        for (size_t i = 0; i < GENC_COUNT(blocks) / 3; i++) {
            size_t from = i % 200 ? random_below(GENC_COUNT(blocks)) : 0;
            store(blocks[from], random_below(blocks[from].slot_bytes - 7),
                  random_pointer(blocks[random_below(GENC_COUNT(blocks))]));
        }
        marked_count = mark_from(blocks[0]);
    }
    ck_assert_uint_gt(marked_count, GENC_COUNT(blocks) / 4);
    ck_assert_uint_lt(marked_count, GENC_COUNT(blocks) * 16 / 17);
}
END_TEST

/* Depth-first marking of these combs leaves a tooth on the stack for each pointer in a back. */
START_TEST(marking_completes_when_its_stack_cannot_grow)
{
    enum { BACKS = 300, TEETH = 400 };
    start_scanner(_i);
    set_option("GENC_MARKERS", _i ? "2" : "1");
    struct block back = {0};
    for (size_t i = 0; i < BACKS; i++) {
        uintptr_t previous = back.start;
        back = new_block((TEETH + 1) * sizeof previous, SITE_MALLOC);
        for (size_t tooth = 0; tooth < TEETH; tooth++) {
            struct block block = new_block(8, SITE_MALLOC);
            store(block, 0, new_block(20, SITE_MALLOC).start);
            store(back, tooth * sizeof previous, block.start);
        }
        store(back, TEETH * sizeof previous, previous);
        new_block(8, SITE_MALLOC);
    }
    ck_assert_uint_eq(mark_as((struct marking){.root = back, .is_starved = true}),
                      (size_t)BACKS * (2 * TEETH + 1));
    ck_assert_uint_gt(marking.refusal_count, 0);
}
END_TEST

/* Some blocks lie across a page's edge and some are long. The garbage that shares their pages keeps
 * nothing. */
START_TEST(roots_may_have_more_pointers_than_the_stack_holds)
{
    enum { COUNT = 60000 };
    start_scanner(_i);
    struct block root = new_block(COUNT * POINTER_BYTES, SITE_MALLOC);
    for (size_t i = 0; i < 2 * (size_t)COUNT; i++) {
        size_t bytes = 8 + random_below(i % 1000 ? 200 : 3 * PAGE_BYTES);
        struct block block = new_block(bytes, SITE_MALLOC);
        store(block, random_below(2) * (bytes - 8), new_block(500, SITE_ATOMIC).start);
        if (i % 2 == 0)
            store(root, i / 2 * POINTER_BYTES, block.start);
    }
    ck_assert_uint_eq(mark_as((struct marking){.root = root, .is_viewed = true}), 1 + 2 * COUNT);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    const TTest *all[] = {
        pointer_shapes_keep_what_they_should,
        a_pointer_to_its_own_end_does_not_keep_the_neighbour,
        a_pointer_is_found_at_any_offset,
        a_list_is_followed_through_links_at_any_offset,
        a_pointer_is_found_at_either_end_of_a_view_of_any_size,
        scanners_agree_with_the_tracer_on_random_graphs,
        marking_completes_when_its_stack_cannot_grow,
        roots_may_have_more_pointers_than_the_stack_holds,
    };
    for (size_t i = 0; i < GENC_COUNT(all); i++)
        tcase_add_loop_test(tests, all[i], 0, GENC_COUNT(scanners));
}
