#include "base/sys.h"
#include "base/window.h"
#include "tests/unit/blocks.h"

#include <pthread.h>
#include <string.h>

START_TEST(mappings_and_pieces_are_zeroed_and_apart)
{
    void *(*take)(size_t) = _i ? own_alloc : own_map;
    void (*give)(void *, size_t) = _i ? own_free : own_unmap;
    struct {
        unsigned char *memory;
        size_t bytes;
    } held[64] = {0};
    for (int round = 0; round < 2000; round++) {
        size_t i = random_below(GENC_COUNT(held));
        if (held[i].memory)
            REQUIRE(held[i].memory[0] == i + 1 && held[i].memory[held[i].bytes - 1] == i + 1);
        give(held[i].memory, held[i].bytes);
        size_t bytes = held[i].bytes = 1 + random_below((size_t)1 << random_below(21));
        unsigned char *memory = held[i].memory = take(bytes);
        REQUIRE(memory && range_holds(window_own(), (uintptr_t)memory));
        REQUIRE(memory[0] == 0 && memory[bytes - 1] == 0);
        memory[0] = memory[bytes - 1] = (unsigned char)(i + 1);
    }
}
END_TEST

static void *churn_pieces(void *mark)
{
    for (int round = 0; round < 200000; round++) {
        void *volatile *pieces[3];
        for (size_t i = 0; i < GENC_COUNT(pieces); i++) {
            pieces[i] = own_alloc(2 * sizeof mark);
            REQUIRE(!pieces[i][1]);
            pieces[i][1] = mark;
        }
        for (size_t i = 0; i < GENC_COUNT(pieces); i++) {
            REQUIRE(pieces[i][1] == mark);
            own_free((void *)pieces[i], 2 * sizeof mark);
        }
    }
    return NULL;
}

START_TEST(threads_never_share_a_piece)
{
    pthread_t threads[4];
    for (size_t i = 0; i < GENC_COUNT(threads); i++)
        pthread_create(&threads[i], NULL, churn_pieces, (void *)(i + 1));
    for (size_t i = 0; i < GENC_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}
END_TEST

START_TEST(addresses_are_used_again)
{
    void *first = own_map(MIB);
    own_unmap(first, MIB);
    ck_assert_ptr_eq(own_map(MIB - 1), first);
}
END_TEST

static bool refuse_mmap(long number, const long arguments[6])
{
    (void)arguments;
    return number == SYS_mmap;
}

START_TEST(an_array_keeps_its_contents_whether_or_not_it_grows)
{
    struct byte_array text = {0};
    ck_assert(ARRAY_APPEND(&text, "same", 5) && ARRAY_RESERVE(&text, MIB + 1));
    ck_assert_uint_gt(text.capacity, MIB);
    ck_assert(!ARRAY_RESERVE(&text, SIZE_MAX) && !ARRAY_RESERVE(&text, WINDOW_BYTES));
    sys_veto = refuse_mmap;
    ck_assert(!ARRAY_RESERVE(&text, 16 * MIB));
    ck_assert_str_eq(text.items, "same");
    ARRAY_RELEASE(&text);
    ck_assert(!text.items && !text.capacity);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, mappings_and_pieces_are_zeroed_and_apart, 0, 2);
    tcase_add_test(tests, threads_never_share_a_piece);
    tcase_add_test(tests, addresses_are_used_again);
    tcase_add_test(tests, an_array_keeps_its_contents_whether_or_not_it_grows);
}
