#include "scan/roots/roots.h"

#include "base/compiler.h"
#include "base/own.h"
#include "base/sys.h"
#include "base/window.h"
#include "scan/os/pagemap.h"
#include "scan/roots/stacks.h"
#include "tests/unit/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Each test leaves a mark, eight bytes that exist nowhere else, and looks for it among the roots.
 */
struct search {
    bool precise;
    const char *failure;
    struct roots_report report;
    size_t count;
    struct root root; /* the last with a mark */
    bool in_program;
    uintptr_t frame;
};

static uint64_t in_data = 1;
static __thread uint64_t in_tls;
static sem_t ready, proceed;

static GENC_NOINLINE void mark(volatile void *place)
{
    for (unsigned i = 0; i < 8; i++)
        ((volatile unsigned char *)place)[i] = (unsigned char)(0xa1 + 7 * i);
}

static void look(const struct root *root, void *context)
{
    struct search *search = context;
    for (size_t offset = 0; offset + 8 <= root->view.size; offset++) {
        unsigned same = 0;
        while (same < 8 && root->view.bytes[offset + same] == 0xa1 + 7 * same)
            same++;
        if (same < 8)
            continue;
        search->count++;
        search->root = *root;
        search->root.view.address += offset;
        search->in_program = strstr(root->name, program_invocation_short_name);
    }
}

static void visit(void *context)
{
    struct search *search = context;
    search->failure =
        (search->precise ? roots_visit_precisely : roots_visit)(look, search, &search->report);
    size_t count = 0;
    search->frame = stacks_frame_at(world_threads(&count), search->root.view.address);
}

static struct search find(bool precise)
{
    struct search search = {.precise = precise};
    while_stopped(visit, &search);
    ck_assert_pstr_eq(search.failure, NULL);
    return search;
}

static GENC_NOINLINE void mark_dead_stack(void)
{
    volatile char deep[64 * KIB];
    mark(deep);
}

static char *map(size_t bytes, int flags)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(memory, MAP_FAILED);
    return memory;
}

static void expect_one(enum root_kind kind, volatile void *place)
{
    mark(place);
    struct search search = find(false);
    ck_assert_uint_eq(search.count, 1);
    ck_assert_int_eq(search.root.kind, kind);
    ck_assert_uint_eq(search.root.view.address, (uintptr_t)place);
    ck_assert_int_eq(search.root.tid, kind == ROOT_STACK || kind == ROOT_TLS ? gettid() : 0);
    ck_assert_int_eq(search.in_program, kind == ROOT_MODULE);
    memset((void *)place, 0, 8);
}

static void *expect_each_kind(void *unused)
{
    volatile uint64_t local = 0;
    expect_one(ROOT_STACK, &local);
    expect_one(ROOT_TLS, &in_tls);
    expect_one(ROOT_MODULE, &in_data);
    expect_one(ROOT_MAPPING, map(MIB, MAP_PRIVATE) + 5);
    expect_one(ROOT_MAPPING, map(MIB, MAP_SHARED) + PAGE_BYTES - 3);
    return unused;
}

START_TEST(roots_are_labelled)
{
    pthread_t thread = 0;
    expect_each_kind(NULL);
    ck_assert_int_eq(pthread_create(&thread, NULL, expect_each_kind, NULL), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}
END_TEST

START_TEST(a_word_may_span_two_mappings)
{
    char *pages = map(2 * PAGE_BYTES, MAP_PRIVATE);
    mark(pages + PAGE_BYTES - 1 - _i);
    ck_assert_int_eq(mprotect(pages, PAGE_BYTES, PROT_NONE), 0);
    ck_assert_uint_eq(find(false).count, 1);
}
END_TEST

START_TEST(untouched_pages_and_own_memory_are_not_roots)
{
    mark(own_map(PAGE_BYTES));
    map(GIB, MAP_PRIVATE | MAP_NORESERVE);
    struct search search = find(false);
    ck_assert_uint_eq(search.count, 0);
    ck_assert_uint_lt(search.report.scanned_bytes, 8 * MIB);
    ck_assert(!search.report.hidden && !search.report.heap_is_altered);
}
END_TEST

static long count_faults(void)
{
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_minflt;
}

START_TEST(absent_shared_pages_are_read_once)
{
    const size_t bytes = 96 * MIB;
    char *shared = memset(map(bytes, MAP_SHARED), 7, bytes);
    mark(shared + bytes / 2);
    ck_assert(window_map((struct range){window_heap().start, window_heap().start + MIB}));
    *(uintptr_t *)(shared + bytes / 2 + 8) = window_heap().start;
    ck_assert_int_eq(madvise(shared, bytes, MADV_DONTNEED), 0);
    ck_assert_uint_eq(find(false).count, 1);
    long before = count_faults();
    struct search search = find(false);
    ck_assert_uint_eq(search.count, 1);
    ck_assert_uint_lt(search.report.scanned_bytes, 8 * MIB);
    ck_assert_int_lt(count_faults() - before, 200);
}
END_TEST

START_TEST(holes_in_a_file_are_not_read)
{
    /* Too large to be read on a guess, whatever the system evicts meanwhile. */
    enum { PAGES = 32768 };
    static unsigned char before[PAGES], after[PAGES];
    int file = fileno(tmpfile());
    ck_assert_int_eq(ftruncate(file, PAGES * PAGE_BYTES), 0);
    char *pages = mmap(NULL, PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    mark(pages);
    ck_assert_int_eq(mincore(pages, PAGES * PAGE_BYTES, before), 0);
    ck_assert_uint_eq(find(false).count, 1);
    ck_assert_int_eq(mincore(pages, PAGES * PAGE_BYTES, after), 0);
    for (size_t i = 0; i < PAGES; i++)
        if (after[i] > before[i])
            ck_abort_msg("page %zu was read", i);
}
END_TEST

/* Leaves only reading the page map's entries, from a file that is all zeros. */
static void visit_with_silent_page_map(void *search)
{
    int zeros = open("/dev/zero", O_RDONLY);
    dup2(zeros, (int)pagemap_descriptor());
    close(zeros);
    visit(search);
}

START_TEST(a_silent_page_map_is_not_believed)
{
    struct search search = {0};
    while_stopped(visit_with_silent_page_map, &search);
    ck_assert_pstr_eq(search.failure, "the kernel does not list the written pages");
}
END_TEST

START_TEST(ranges_can_be_excluded_and_put_back)
{
    char *page = map(PAGE_BYTES, MAP_PRIVATE);
    uintptr_t start = (uintptr_t)page;
    for (size_t i = 0; i < 5; i++)
        mark(page + 8 * i);
    ck_assert(roots_exclude((struct range){start + 8, start + 24}));
    ck_assert(roots_exclude((struct range){start + 16, start + 32}));
    ck_assert_uint_eq(find(false).count, 2);
    ck_assert(roots_include((struct range){start + 16, start + 24}));
    ck_assert_uint_eq(find(false).count, 3);
    ck_assert(roots_include((struct range){0, UINTPTR_MAX}));
    ck_assert_uint_eq(find(false).count, 5);
}
END_TEST

static void *mark_and_wait(void *live)
{
    volatile uint64_t local = 0;
    if (live)
        mark(&local);
    else
        mark_dead_stack();
    sem_post(&ready);
    while (sem_wait(&proceed) != 0)
        continue;
    return NULL;
}

static pthread_t start_marker(void *live)
{
    pthread_t thread = 0;
    ck_assert_int_eq(pthread_create(&thread, NULL, mark_and_wait, live), 0);
    ck_assert_int_eq(sem_wait(&ready), 0);
    return thread;
}

START_TEST(dead_stack_is_left_out)
{
    start_marker(NULL);
    start_marker(NULL);
    mark_dead_stack();
    for (int again = 0; again < 3; again++)
        ck_assert_uint_eq(find(_i).count, 0);
}
END_TEST

START_TEST(an_ended_threads_stack_is_left_out_of_a_leak_check)
{
    pthread_t thread = start_marker(&in_data);
    ck_assert_uint_eq(find(true).count, 1);
    ck_assert(sem_post(&proceed) == 0 && pthread_join(thread, NULL) == 0);
    ck_assert_uint_eq(find(true).count, 0);
}
END_TEST

/* As glibc 2.42 makes them: a guard is no mapping of its own, so neighbouring stacks merge. */
static void merge_with_guard(pthread_t thread)
{
    enum { ADVICE_GUARD_INSTALL = 102 };
    pthread_attr_t attributes;
    void *stack = NULL;
    size_t bytes = 0;
    ck_assert_int_eq(pthread_getattr_np(thread, &attributes), 0);
    ck_assert_int_eq(pthread_attr_getstack(&attributes, &stack, &bytes), 0);
    char *guard = (char *)stack - PAGE_BYTES;
    ck_assert_int_eq(mprotect(guard, PAGE_BYTES, PROT_READ | PROT_WRITE), 0);
    if (madvise(guard, PAGE_BYTES, ADVICE_GUARD_INSTALL) != 0)
        unit_skip("needs guard pages without a mapping");
}

START_TEST(stacks_may_share_a_mapping_with_their_guards)
{
    pthread_t threads[] = {start_marker(&in_data), start_marker(NULL), start_marker(&in_data)};
    for (size_t i = 0; i < GENC_COUNT(threads); i++)
        merge_with_guard(threads[i]);
    ck_assert_uint_eq(find(false).count, 2);
    ck_assert_uint_eq(find(true).count, 2);
    for (size_t i = 0; i < GENC_COUNT(threads); i++)
        ck_assert_int_eq(sem_post(&proceed), 0);
    for (size_t i = 0; i < GENC_COUNT(threads); i++)
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
    ck_assert_uint_eq(find(true).count, 0);
}
END_TEST

static size_t marks_found[2];

static void search_both_ways(int unused)
{
    (void)unused;
    mark_dead_stack();
    marks_found[false] = find(false).count;
    marks_found[true] = find(true).count;
}

START_TEST(only_a_leak_check_looks_past_a_signal_frame)
{
    ck_assert_int_eq(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = search_both_ways}, NULL),
                     0);
    ck_assert_int_eq(raise(SIGUSR1), 0);
    ck_assert_uint_eq(marks_found[false], 1);
    ck_assert_uint_eq(marks_found[true], 0);
}
END_TEST

static GENC_NOINLINE void raise_over_a_mark(void)
{
    volatile uint64_t local[64];
    mark(local);
    ck_assert_int_eq(raise(SIGUSR1), 0);
}

static void search_precisely(int unused)
{
    (void)unused;
    marks_found[true] = find(true).count;
}

START_TEST(frames_below_a_local_signal_stack_are_live)
{
    char stack[128 * KIB];
    struct sigaction action = {.sa_handler = search_precisely, .sa_flags = SA_ONSTACK};
    ck_assert_int_eq(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL), 0);
    ck_assert_int_eq(sigaction(SIGUSR1, &action, NULL), 0);
    raise_over_a_mark();
    ck_assert_uint_eq(marks_found[true], 1);
}
END_TEST

static GENC_NOINLINE uintptr_t frame_of_a_local(void)
{
    volatile uint64_t local = 0;
    mark(&local);
    return find(true).frame + (local == 0);
}

START_TEST(a_stack_word_leads_to_its_function)
{
    ck_assert_uint_lt(frame_of_a_local() - (uintptr_t)frame_of_a_local, 256);
}
END_TEST

static unsigned failure_seed;
static long failing_call;

/* One kind of call always fails, and any other now and then, unless it undoes something. */
static bool fail_some(long number, const long arguments[6])
{
    bool undoes = number == SYS_close || number == SYS_munmap ||
                  (number == SYS_mprotect && arguments[2] == PROT_NONE);
    return !undoes && (number == failing_call || rand_r(&failure_seed) % 40 == 0);
}

static void visit_with_failures(void *search)
{
    sys_veto = fail_some;
    visit(search);
    sys_veto = NULL;
}

START_TEST(a_failed_system_call_never_hides_a_root)
{
    static const long calls[] = {-1, SYS_ioctl, SYS_fcntl, SYS_mincore, SYS_madvise, SYS_prctl};
    enum { MARKS = 5 };
    failing_call = calls[_i];
    failure_seed = (unsigned)_i;
    char *protected = map(PAGE_BYTES, MAP_PRIVATE);
    char *shared = map(MIB, MAP_SHARED);
    struct epoll_event event = {0};
    mark(&event.data);
    mark(protected);
    mark(shared + MIB / 2);
    mark(map(16 * MIB, MAP_PRIVATE) + MIB);
    ck_assert_int_eq(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, eventfd(0, 0), &event), 0);
    explicit_bzero(&event, sizeof event);
    ck_assert(mprotect(protected, PAGE_BYTES, PROT_NONE) == 0 &&
              madvise(shared, MIB, MADV_DONTNEED) == 0);
    start_marker(&in_data);

    int complete_count = 0;
    for (int round = 0; round < 60; round++) {
        struct search search = {0};
        while_stopped(visit_with_failures, &search);
        ck_assert(search.failure || search.count >= MARKS);
        complete_count += !search.failure;
    }
    ck_assert_int_gt(complete_count, 0);
    ck_assert_uint_ge(find(false).count, MARKS);
}
END_TEST

static void glance(void *search)
{
    uintptr_t data = (uintptr_t)&in_data;
    roots_glance(&(struct range){data, data + sizeof in_data}, 1, look, search);
}

static size_t count_at_a_glance(void)
{
    struct search search = {0};
    while_stopped(glance, &search);
    return search.count;
}

START_TEST(a_glance_sees_only_roots)
{
    volatile uint64_t local = 0;
    mark_dead_stack();
    ck_assert_uint_eq(count_at_a_glance(), 0);
    mark(&local);
    mark(&in_data);
    ck_assert_uint_eq(count_at_a_glance(), 2);
    local = 0;
    ck_assert(roots_exclude((struct range){(uintptr_t)&in_data, (uintptr_t)(&in_data + 1)}));
    ck_assert_uint_eq(count_at_a_glance(), 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, roots_init, NULL);
    tcase_add_test(tests, roots_are_labelled);
    tcase_add_loop_test(tests, a_word_may_span_two_mappings, 0, 7);
    tcase_add_test(tests, untouched_pages_and_own_memory_are_not_roots);
    tcase_add_test(tests, ranges_can_be_excluded_and_put_back);
    tcase_add_test(tests, a_glance_sees_only_roots);
    tcase_add_loop_test(tests, dead_stack_is_left_out, 0, 2);
    tcase_add_test(tests, an_ended_threads_stack_is_left_out_of_a_leak_check);
    tcase_add_test(tests, stacks_may_share_a_mapping_with_their_guards);
    tcase_add_test(tests, absent_shared_pages_are_read_once);
    tcase_add_test(tests, holes_in_a_file_are_not_read);
    tcase_add_test(tests, a_silent_page_map_is_not_believed);
    tcase_add_test(tests, only_a_leak_check_looks_past_a_signal_frame);
    tcase_add_test(tests, frames_below_a_local_signal_stack_are_live);
    tcase_add_test(tests, a_stack_word_leads_to_its_function);
    tcase_add_loop_test(tests, a_failed_system_call_never_hides_a_root, 0, 6);
}
