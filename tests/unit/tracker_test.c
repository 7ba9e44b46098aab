#include "scan/roots/tracker.h"

#include "base/options.h"
#include "base/window.h"
#include "scan/os/descriptor.h"
#include "scan/os/held_fd.h"
#include "tests/unit/inside.h"

#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum { PAGES = 2048 };

static char (*pages)[PAGE_BYTES];
static bool ready, reported[PAGES];

static struct range range_of(size_t first, size_t count)
{
    return (struct range){(uintptr_t)pages[first], (uintptr_t)pages[first + count]};
}

static void note(struct range range, void *unused)
{
    (void)unused;
    memset(&reported[(range.start - (uintptr_t)pages) / PAGE_BYTES], true,
           range_bytes(range) / PAGE_BYTES);
}

/* Reports the written pages, and protects them if `protect` is not NULL. */
static void take(void *protect)
{
    memset(reported, false, sizeof reported);
    ready = tracker_ready();
    (protect ? tracker_protect : tracker_written)(range_of(0, PAGES), note, NULL);
}

static size_t count_reported(void)
{
    size_t count = 0;
    for (size_t i = 0; i < PAGES; i++)
        count += reported[i];
    return count;
}

static size_t written_count(void)
{
    while_stopped(take, NULL);
    return count_reported();
}

static void protect_all(void)
{
    while_stopped(take, reported);
}

static void expect_written(size_t count)
{
    ck_assert_uint_eq(written_count(), count);
    ck_assert_msg(ready, "%s", tracker_name());
}

/* Asked apart from the tracker, so that one which never starts fails. */
static bool machine_can_track(void)
{
    enum { USER_MODE_ONLY = 1, FEATURE_WP_ASYNC = 1 << 15 };
    struct uffdio_api api = {.api = UFFD_API, .features = FEATURE_WP_ASYNC};
    int faults = prctl(PR_GET_SECCOMP) ? -1 : (int)syscall(SYS_userfaultfd, USER_MODE_ONLY);
    return faults >= 0 && ioctl(faults, UFFDIO_API, &api) == 0 && close(faults) == 0;
}

static void map_heap(void)
{
    if (!machine_can_track())
        unit_skip("needs write tracking");
    pages = (void *)window_heap().start;
    ck_assert(window_map(range_of(0, PAGES)));
    memset(pages, 1, PAGES * PAGE_BYTES);
    protect_all();
    ck_assert_msg(ready, "%s", tracker_name());
    ck_assert_uint_eq(count_reported(), PAGES);
}

START_TEST(reports_exactly_the_written_pages)
{
    int ends[2];
    ck_assert(pipe(ends) == 0 && write(ends[1], "x", 1) == 1);
    expect_written(0);
    ck_assert_int_eq(read(ends[0], pages[1], 1), 1);
    for (size_t i = 0; i < PAGES; i += 2)
        pages[i][0]++;
    expect_written(PAGES / 2 + 1);
    ck_assert(reported[1] && reported[PAGES - 2]);
    protect_all();
    expect_written(0);
}
END_TEST

static void unprotect_some(void *unused)
{
    (void)unused;
    tracker_ready();
    tracker_unprotect(range_of(3, 5));
}

/* Both ways of avoiding faults must leave the later writes reported. */
START_TEST(pages_opened_in_advance_count_as_written)
{
    while_stopped(unprotect_some, NULL);
    madvise(pages[10], 2 * PAGE_BYTES, MADV_POPULATE_WRITE);
    pages[10][0]++;
    pages[11][0]++;
    expect_written(7);
    ck_assert(reported[3] && reported[7] && reported[11]);
    protect_all();
    expect_written(0);
}
END_TEST

static void replace_a_page(size_t page, size_t other, int way)
{
    if (way == 0) {
        ck_assert_int_eq(madvise(pages[page], PAGE_BYTES, MADV_DONTNEED), 0);
    } else if (way == 1) {
        window_unmap(range_of(page, 1));
        ck_assert(window_map(range_of(page, 1)));
    } else {
        ck_assert_ptr_eq(mremap(pages[other], PAGE_BYTES, PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
                                pages[page]),
                         pages[page]);
        ck_assert(window_map(range_of(other, 1)));
    }
}

START_TEST(never_calls_a_changed_page_clean)
{
    static char before[PAGES];
    unsigned seed = 7;
    for (int round = 0; round < 60; round++) {
        protect_all();
        for (size_t i = 0; i < PAGES; i++)
            before[i] = pages[i][0];
        for (int change = 0; change < 10; change++) {
            size_t page = (size_t)rand_r(&seed) % 64;
            if (rand_r(&seed) % 2)
                replace_a_page(page, page + 1, rand_r(&seed) % 3);
            if (rand_r(&seed) % 2)
                pages[page][0] = (char)rand_r(&seed);
        }
        written_count();
        for (size_t i = 0; i < PAGES; i++)
            if (!reported[i] && pages[i][0] && pages[i][0] != before[i])
                ck_abort_msg("page %zu changed unseen in round %d", i, round);
    }
}
END_TEST

START_TEST(a_child_neither_trusts_nor_erases_the_parents_state)
{
    pages[5][0]++;
    pid_t child = (pid_t)syscall(SYS_fork);
    if (child == 0) {
        ck_assert_uint_eq(written_count(), PAGES);
        protect_all();
        pages[6][0]++;
        expect_written(1);
        _exit(0);
    }
    int status = -1;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    expect_written(1);
    ck_assert(reported[5]);
}
END_TEST

static void stop(void *unused)
{
    (void)unused;
    tracker_stop();
}

START_TEST(starts_afresh_after_an_interruption)
{
    if (_i)
        held_fd_drop_all();
    else
        while_running(stop, NULL);
    ck_assert_uint_eq(written_count(), PAGES);
    protect_all();
    expect_written(0);
}
END_TEST

START_TEST(leaves_no_descriptor_behind)
{
    enum { NUMBERS = 4096 };
    if (_i)
        start_idle_thread();
    int held = 0;
    for (int number = 0; number < NUMBERS; number++)
        held += held_fd_is_at(number);
    ck_assert_int_gt(held, 0);
    while_running(stop, NULL);
    for (int number = 0; number < NUMBERS; number++)
        ck_assert(!held_fd_is_at(number));
}
END_TEST

START_TEST(gives_up_while_pages_are_pinned)
{
    long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    bool pinned = syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS,
                          &(struct iovec){pages, PAGE_BYTES}, 1) == 0;
    if (!pinned)
        unit_skip("needs io_uring");
    if (_i) {
        ck_assert_ptr_ne(mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, (int)ring, 0), MAP_FAILED);
        start_idle_thread();
    }
    while_running(take, reported);
    ck_assert(!ready);
    ck_assert_uint_eq(written_count(), PAGES);
    ck_assert_ptr_nonnull(strstr(tracker_name(), "none ("));
}
END_TEST

START_TEST(can_be_switched_off)
{
    options.tracker = TRACKER_NONE;
    ck_assert_uint_eq(written_count(), PAGES);
    ck_assert_str_eq(tracker_name(), "none (switched off)");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, map_heap, NULL);
    tcase_add_test(tests, reports_exactly_the_written_pages);
    tcase_add_test(tests, pages_opened_in_advance_count_as_written);
    tcase_add_test(tests, never_calls_a_changed_page_clean);
    tcase_add_test(tests, a_child_neither_trusts_nor_erases_the_parents_state);
    tcase_add_loop_test(tests, starts_afresh_after_an_interruption, 0, 2);
    tcase_add_loop_test(tests, leaves_no_descriptor_behind, 0, 2);
    tcase_add_loop_test(tests, gives_up_while_pages_are_pinned, 0, 2);
    tcase_add_test(tests, can_be_switched_off);
}
