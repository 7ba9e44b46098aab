#include "scan/roots/memory.h"

#include "scan/os/seccomp.h"
#include "tests/unit/inside.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define BYTES (4 * MIB)

static unsigned char *pages;

static struct {
    bool complete, wrong;
    size_t bytes;
    bool word_at[BYTES]; /* some view held the eight bytes from this offset */
} seen;

static unsigned char byte_at(size_t offset)
{
    return (unsigned char)(offset % 251 + 1);
}

static void note(const struct view *view, void *unused)
{
    (void)unused;
    size_t offset = view->address - (uintptr_t)pages;
    seen.bytes += view->size;
    seen.wrong |= ((uintptr_t)view->bytes - view->address) % 8 != 0;
    for (size_t i = 0; i < view->size; i++) {
        seen.wrong |= view->bytes[i] != byte_at(offset + i);
        seen.word_at[offset + i] |= i + 8 <= view->size;
    }
}

/* Leaves out three bytes at each end. */
static void visit(void *unused)
{
    (void)unused;
    seen.complete = memory_visit((struct range){(uintptr_t)pages + 3, (uintptr_t)pages + BYTES - 3},
                                 note, NULL);
}

static void map_and_fill(size_t start, size_t end)
{
    pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(pages, MAP_FAILED);
    madvise(pages, BYTES, MADV_NOHUGEPAGE);
    for (size_t i = start; i < end; i++)
        pages[i] = byte_at(i);
}

static void expect_words(size_t start, size_t end)
{
    ck_assert(seen.complete && !seen.wrong);
    ck_assert_ptr_null(memchr(&seen.word_at[start], false, end - 7 - start));
}

START_TEST(protected_pages_are_read_and_stay_protected)
{
    map_and_fill(0, BYTES);
    ck_assert_int_eq(mprotect(pages + MIB, 3 * PAGE_BYTES, PROT_NONE), 0);
    ck_assert_int_eq(mprotect(pages + 2 * MIB, PAGE_BYTES, PROT_NONE), 0);
    (_i ? while_running : while_stopped)(visit, NULL);
    expect_words(3, BYTES - 3);
    ck_assert(!seen.word_at[2] && !seen.word_at[BYTES - 10]);
    ck_assert_ptr_eq(signal(SIGSEGV, SIG_DFL), SIG_DFL);
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], pages + MIB, 1), -1);
}
END_TEST

START_TEST(holes_and_untouched_pages_are_skipped)
{
    map_and_fill(MIB, 2 * MIB);
    ck_assert_int_eq(munmap(pages + MIB + 4 * PAGE_BYTES, PAGE_BYTES), 0);
    while_stopped(visit, NULL);
    expect_words(MIB, MIB + 4 * PAGE_BYTES);
    expect_words(MIB + 5 * PAGE_BYTES, 2 * MIB);
    ck_assert_uint_le(seen.bytes, MIB);
}
END_TEST

START_TEST(while_threads_run_pages_are_copied_or_refused)
{
    map_and_fill(0, BYTES);
    start_idle_thread();
    while_running(visit, NULL);
    if (seccomp_allows(SYS_process_vm_readv, 0))
        expect_words(3, BYTES - 3);
    ck_assert_int_eq(mprotect(pages + MIB, PAGE_BYTES, PROT_NONE), 0);
    while_running(visit, NULL);
    ck_assert(!seen.complete && !seen.wrong);
}
END_TEST

static volatile sig_atomic_t caught;

static void count_signal(int number)
{
    (void)number;
    caught++;
}

static void send_while_reading(void *unused)
{
    visit(unused);
    kill(getpid(), SIGBUS);
}

START_TEST(a_signal_that_was_sent_meanwhile_is_not_lost)
{
    map_and_fill(0, BYTES);
    ck_assert_ptr_ne(signal(SIGBUS, count_signal), SIG_ERR);
    while_stopped(send_while_reading, NULL);
    ck_assert_int_eq(caught, 1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, protected_pages_are_read_and_stay_protected, 0, 2);
    tcase_add_test(tests, holes_and_untouched_pages_are_skipped);
    tcase_add_test(tests, while_threads_run_pages_are_copied_or_refused);
    tcase_add_test(tests, a_signal_that_was_sent_meanwhile_is_not_lost);
}
