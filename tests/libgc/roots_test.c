/* What is scanned and what is not, when cycles may run, and threads. */
#include "tests/libgc/boehm.h"

#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { PLACES_BYTES = MANY * sizeof(void *), STACK_BYTES = 256 * 1024 };
enum { IN_MALLOC, IN_MAPPING, IN_ATOMIC, IN_EXCLUDED, PLACE_KINDS };

static int deaths;
static void **volatile places;

static void *memory_from(int kind, size_t bytes)
{
    static void *excluded[MANY];
    if (kind == IN_EXCLUDED) {
        GC_exclude_static_roots(excluded, excluded + MANY);
        return excluded;
    }
    if (kind == IN_MAPPING)
        return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return kind == IN_MALLOC ? malloc(bytes) : GC_malloc_atomic(bytes);
}

START_TEST(other_memory_is_not_scanned)
{
    GC_clear_exclusion_table(); /* a call before the start must not spoil it */
    GC_INIT();
    fill(places = memory_from(_i, PLACES_BYTES), 1, &deaths);
    collect();
    ck_assert_int_ge(deaths, MOST);
}
END_TEST

START_TEST(added_roots)
{
    places = memset(memory_from(_i, PLACES_BYTES), 0, PLACES_BYTES);
    GC_add_roots(places, places + 1);
    GC_add_roots(places, places + MANY);
    fill(places, 1, &deaths);
    stress();
    assert_intact(places, 1, &deaths);
    GC_remove_roots(places - 1, places + MANY + 1);
    collect();
    ck_assert_int_ge(deaths, MOST);
}
END_TEST

static GC_push_other_roots_proc push_the_rest;

static void push_places(void)
{
    GC_push_all(places, places + MANY / 2);
    GC_push_all_eager(places + MANY / 2, places + MANY);
    push_the_rest();
}

START_TEST(pushed_roots)
{
    GC_INIT();
    places = calloc(1, PLACES_BYTES);
    push_the_rest = GC_get_push_other_roots();
    GC_set_push_other_roots(push_places);
    fill(places, 1, &deaths);
    stress();
    assert_intact(places, 1, &deaths);
}
END_TEST

/* More than genc's quarantine would hold, known only from memory that is not scanned. */
START_TEST(malloc_neither_collects_nor_is_collected)
{
    enum { NODES = 20000, NODE_BYTES = 4000 };
    void **head = GC_malloc_atomic(sizeof *head);
    *head = NULL;
    GC_word cycles = GC_get_gc_no();
    for (size_t i = 0; i < NODES; i++) {
        void **node = stamped(malloc(NODE_BYTES), i);
        *node = *head;
        *head = node;
    }
    ck_assert_uint_eq(GC_get_gc_no(), cycles);
    for (int i = 0; i < 4; i++)
        collect();
    for (size_t i = 0; i < NODES / 10; i++)
        places = memset(malloc(NODE_BYTES), 1, NODE_BYTES);
    size_t left = NODES;
    for (void **node = *head; left && has_stamp(node, left - 1); node = *node)
        left--;
    ck_assert_uint_eq(left, 0);
}
END_TEST

static int starts, ends;

static void count_start(void)
{
    starts++;
}

static void count_end(GC_EventType event)
{
    ends += event == GC_EVENT_END;
}

START_TEST(disabling_and_callbacks)
{
    GC_INIT();
    GC_set_start_callback(count_start);
    GC_set_on_collection_event(count_end);
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    if (_i)
        GC_dont_gc = 1;
    else
        GC_disable();
    churn(40 * MIB);
    collect();
    ck_assert(GC_is_disabled() && !starts && !ends);
    GC_enable();
    collect();
    ck_assert(starts >= 1 && ends == starts);
}
END_TEST

static ucontext_t contexts[2];

static void coroutine(void)
{
    static int own_deaths;
    void *own[MANY];
    fill(own, 1, &own_deaths);
    stress();
    assert_intact(own, 1, &own_deaths);
}

/* Boehm must be given the stack that is left, and genc must find it. */
static void *switch_stacks(void *kind)
{
    void *own[MANY];
    fill(own, 1, &deaths);
    struct GC_stack_base first;
    GC_get_my_stackbottom(&first);
    char *stack = memory_from((int)(intptr_t)kind, STACK_BYTES);
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    contexts[1].uc_link = &contexts[0];
    makecontext(&contexts[1], coroutine, 0);
    GC_add_roots(own, own + (is_on_genc() ? 0 : MANY));
    GC_set_stackbottom(NULL, &(struct GC_stack_base){stack + STACK_BYTES});
    swapcontext(&contexts[0], &contexts[1]);
    GC_set_stackbottom(NULL, &first);
    assert_intact(own, 1, &deaths);
    return NULL;
}

START_TEST(a_coroutine_s_stack)
{
    GC_INIT();
    pthread_t thread;
    void *kind = (void *)(intptr_t)(_i % IN_ATOMIC);
    if (_i < IN_ATOMIC)
        switch_stacks(kind);
    else
        ck_assert(!pthread_create(&thread, NULL, switch_stacks, kind) &&
                  !pthread_join(thread, NULL));
}
END_TEST

static sem_t filled, checked;

static void *hold_on_stack(void *argument)
{
    void *own[MANY];
    fill(own, 1, &deaths);
    sem_post(&filled);
    while (sem_wait(&checked) != 0)
        continue;
    assert_intact(own, 1, &deaths);
    ck_assert(has_stamp(argument, 1) && GC_thread_is_registered());
    return counted(&deaths, 2);
}

/* The second thread's stack is a malloc block. */
START_TEST(a_thread_s_stack_argument_and_result)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (_i)
        pthread_attr_setstack(&attributes, malloc(STACK_BYTES), STACK_BYTES);
    pthread_create(&thread, &attributes, hold_on_stack, stamped(GC_malloc(BLOCK_BYTES), 1));
    while (sem_wait(&filled) != 0)
        continue;
    stress();
    sem_post(&checked);
    while (__atomic_load_n(&deaths, __ATOMIC_SEQ_CST) < MOST)
        collect();
    stress();
    void *result;
    pthread_join(thread, &result);
    ck_assert(has_stamp(result, 2));
}
END_TEST

static void *read_link(void *link)
{
    return *(void **)link;
}

/* Reads links under the lock while other threads collect. Returns whether all were right. */
static void *use_links(void *unused)
{
    (void)unused;
    void **links = memset(GC_malloc_atomic(PLACES_BYTES), 0, PLACES_BYTES);
    for (size_t step = 0; step < 1000 * MANY; step++) {
        size_t at = step % MANY;
        void *block = GC_call_with_alloc_lock(read_link, &links[at]);
        GC_free(GC_malloc_uncollectable(BLOCK_BYTES));
        void *fresh = stamped(GC_malloc(4 * BLOCK_BYTES), at);
        if (block && !has_stamp(block, at))
            return NULL;
        if (!block) {
            links[at] = fresh;
            GC_general_register_disappearing_link(&links[at], fresh);
        }
    }
    return links;
}

START_TEST(threads_and_a_fork)
{
    GC_set_handle_fork(1);
    GC_INIT();
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, use_links, NULL);
    void *own[MANY];
    fill(own, 1, &deaths);
    pid_t child = fork();
    if (!child) {
        stress();
        _exit(deaths || !has_stamp(own[1], 1));
    }
    for (int i = 0; i < 3; i++) {
        void *result;
        pthread_join(threads[i], &result);
        ck_assert_ptr_nonnull(result);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    assert_intact(own, 1, &deaths);
}
END_TEST

#undef pthread_create
#undef pthread_join

static void *register_itself(struct GC_stack_base *base, void *unused)
{
    struct GC_stack_base whole;
    ck_assert(GC_get_stack_base(&whole) == GC_SUCCESS && whole.mem_base >= base->mem_base);
    ck_assert(!GC_thread_is_registered());
    ck_assert_int_eq(GC_register_my_thread(base), GC_SUCCESS);
    ck_assert_int_eq(GC_register_my_thread(base), GC_DUPLICATE);
    coroutine();
    ck_assert_int_eq(GC_unregister_my_thread(), GC_SUCCESS);
    return unused;
}

static void *foreign_thread(void *unused)
{
    return GC_call_with_stack_base(register_itself, unused);
}

START_TEST(registering)
{
    GC_INIT();
    GC_allow_register_threads();
    ck_assert(GC_thread_is_registered());
    pthread_t thread;
    pthread_create(&thread, NULL, foreign_thread, NULL);
    pthread_join(thread, NULL);
}
END_TEST

static volatile bool is_half_done, was_seen, is_over;

static void note_half_done(void)
{
    was_seen |= is_half_done;
    push_the_rest();
}

/* Sleeps, so that the collecting thread comes to wait for the lock. */
static void *begin_change(void *unused)
{
    is_half_done = true;
    usleep(1000);
    return unused;
}

static void *collect_until_over(void *unused)
{
    while (!is_over) {
        GC_gcollect();
        usleep(200);
    }
    return unused;
}

/* Guile moves its stack under the lock, and sets its stack pointer just after. On one CPU, the
 * thread that an unlock wakes often runs before the call has returned. */
START_TEST(a_change_may_be_finished_just_after_the_lock)
{
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    GC_INIT();
    push_the_rest = GC_get_push_other_roots();
    GC_set_push_other_roots(note_half_done);
    pthread_t thread;
    GC_pthread_create(&thread, NULL, collect_until_over, NULL);
    int seen_count = 0;
    for (int i = 0; i < 2 * MANY; i++) {
        was_seen = false;
        GC_call_with_alloc_lock(begin_change, NULL);
        is_half_done = false;
        seen_count += was_seen;
        usleep(100);
    }
    is_over = true;
    GC_pthread_join(thread, NULL);
    /* The thread may still be preempted by chance, between the return and the store. */
    if (is_on_genc())
        ck_assert_int_le(seen_count, 2);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, other_memory_is_not_scanned, 0, PLACE_KINDS);
    tcase_add_loop_test(tests, added_roots, 0, IN_EXCLUDED);
    tcase_add_test(tests, pushed_roots);
    tcase_add_test(tests, malloc_neither_collects_nor_is_collected);
    tcase_add_loop_test(tests, disabling_and_callbacks, 0, 2);
    tcase_add_loop_test(tests, a_coroutine_s_stack, 0, 2 * IN_ATOMIC);
    tcase_add_loop_test(tests, a_thread_s_stack_argument_and_result, 0, 2);
    tcase_add_test(tests, threads_and_a_fork);
    tcase_add_test(tests, registering);
    tcase_add_test(tests, a_change_may_be_finished_just_after_the_lock);
}
