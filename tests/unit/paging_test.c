#include "gc/heap/paging.h"
#include "tests/unit/blocks.h"

#define SIZE_BYTES (8 * MIB)

enum { DENSE_SITE = SITE_MALLOC + 1, SPARSE_SITE };

static void start_large_heap(void)
{
    start_heap();
    new_block(GIB, SITE_MALLOC);
}

/* Returns whether the block was given huge pages. */
static bool write_block(size_t bytes, size_t stride_bytes, unsigned site)
{
    struct block block = new_block(bytes, site);
    for (size_t offset = 0; offset < bytes; offset += stride_bytes)
        ((char *)block.start)[offset] = 1;
    return paging_is_huge(unit_index(block.start + bytes / 2));
}

START_TEST(large_blocks_follow_the_last_from_their_site)
{
    start_large_heap();
    for (int round = 0; round < 3; round++) {
        ck_assert_int_eq(write_block(SIZE_BYTES, PAGE_BYTES, DENSE_SITE), round > 0);
        ck_assert(!write_block(SIZE_BYTES, 8 * PAGE_BYTES, SPARSE_SITE));
    }
    write_block(SIZE_BYTES, SIZE_BYTES, DENSE_SITE);
    ck_assert(!write_block(SIZE_BYTES, SIZE_BYTES, DENSE_SITE));
}
END_TEST

START_TEST(shared_regions_follow_the_last_one)
{
    static const size_t sizes[] = {4 * PAGE_BYTES - 1, 40000, MIB - 1};
    start_large_heap();
    size_t huge_bytes[2] = {0};
    for (int is_dense = 0; is_dense < 2; is_dense++)
        for (size_t done = 0; done < 32 * MIB; done += sizes[_i])
            if (write_block(sizes[_i], is_dense ? PAGE_BYTES : MIB, DENSE_SITE))
                huge_bytes[is_dense] += sizes[_i];
    ck_assert_uint_le(huge_bytes[false], 2 * HUGE_PAGE_BYTES);
    ck_assert_uint_ge(huge_bytes[true], 8 * MIB);
}
END_TEST

START_TEST(a_small_heap_has_small_pages)
{
    start_heap();
    for (int round = 0; round < 3; round++)
        ck_assert(!write_block(SIZE_BYTES, PAGE_BYTES, DENSE_SITE));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, large_blocks_follow_the_last_from_their_site);
    tcase_add_loop_test(tests, shared_regions_follow_the_last_one, 0, 3);
    tcase_add_test(tests, a_small_heap_has_small_pages);
}
