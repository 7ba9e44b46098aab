#include "gc/collect/log/counters.h"
#include "gc/heap/span.h"
#include "tests/unit/blocks.h"

static bool fits(unsigned class_index, size_t bytes, size_t alignment)
{
    size_t slot_bytes = size_classes[class_index].slot_bytes;
    return slot_bytes > bytes && slot_bytes % alignment == 0;
}

START_TEST(every_request_gets_the_smallest_class_that_fits)
{
    start_heap();
    for (size_t alignment = GRANULE_BYTES; alignment <= UNIT_BYTES; alignment *= 2) {
        unsigned smallest = 1;
        for (size_t bytes = 0; bytes < CLASS_MAX_SLOT_BYTES; bytes++) {
            while (!fits(smallest, bytes, alignment))
                smallest++;
            REQUIRE(smallest < CLASS_COUNT && class_for(bytes, alignment) == smallest);
        }
    }
    ck_assert_uint_eq(class_for(CLASS_MAX_SLOT_BYTES, GRANULE_BYTES), CLASS_LARGE);
    ck_assert_uint_eq(class_for(SIZE_MAX, GRANULE_BYTES), CLASS_LARGE);
    ck_assert_uint_eq(class_for(1, 2 * UNIT_BYTES), CLASS_LARGE);
}
END_TEST

START_TEST(a_power_of_two_wastes_little)
{
    start_heap();
    for (size_t bytes = GRANULE_BYTES; bytes < CLASS_MAX_SLOT_BYTES; bytes *= 2)
        ck_assert_uint_le(size_classes[class_for(bytes, GRANULE_BYTES)].slot_bytes, bytes + 64);
}
END_TEST

/* Both lookups multiply instead of dividing, so every offset of every class is tried. */
START_TEST(slot_arithmetic_is_exact)
{
    start_heap();
    for (unsigned class_index = 1; class_index < CLASS_COUNT; class_index++) {
        const struct size_class *class = &size_classes[class_index];
        struct block block = new_block(class->slot_bytes - 1, SITE_MALLOC);
        const struct unit *unit = unit_of(block.start);
        size_t span_bytes = class->unit_count * UNIT_BYTES;
        REQUIRE(unit->class_index == class_index);
        REQUIRE(class->slot_count == span_bytes / class->slot_bytes);
        for (size_t offset = 0; offset < span_bytes; offset++) {
            uintptr_t address = unit->start + offset;
            struct block found;
            REQUIRE(unit_slot(unit_of(address), address) == offset / class->slot_bytes);
            REQUIRE(block_find(address, &found) == (address - block.start < block.slot_bytes));
        }
    }
}
END_TEST

START_TEST(free_takes_only_the_start_of_a_slot)
{
    start_heap();
    for (unsigned class_index = 1; class_index < CLASS_COUNT; class_index++) {
        const struct size_class *class = &size_classes[class_index];
        struct block block = {0};
        for (size_t slot = 0; slot < class->slot_count; slot++)
            block = new_block(class->slot_bytes - 1, SITE_MALLOC);
        counters.bad_frees = 0;
        for (size_t offset = 1; offset < block.slot_bytes; offset++)
            alloc_free((void *)(block.start + offset));
        REQUIRE(counters.bad_frees == block.slot_bytes - 1 && word_is_block(*block.word));
        alloc_free((void *)block.start);
        REQUIRE(counters.bad_frees == block.slot_bytes - 1 && !word_is_block(*block.word));
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, every_request_gets_the_smallest_class_that_fits);
    tcase_add_test(tests, a_power_of_two_wastes_little);
    tcase_add_test(tests, slot_arithmetic_is_exact);
    tcase_add_test(tests, free_takes_only_the_start_of_a_slot);
}
