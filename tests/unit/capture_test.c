/* Captured stacks are compared with those of the compiler's unwinder. */
#include "base/options.h"
#include "gc/observe/record/recent.h"
#include "scan/modules/modules.h"
#include "tests/unit/unit.h"

#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum { TRACE_MAX = 2048 };

static __thread struct recent recent;
static __thread unsigned seed = 1;
static uint32_t depth = 64;

struct listing {
    uint32_t node;
    size_t count;
    uintptr_t pcs[STACK_DEPTH_MAX];
};

GENC_INLINE void list(struct listing *out, struct frame frame)
{
    uint32_t calls[STACK_DEPTH_MAX];
    options.stack_depth = depth;
    out->node = recent_find(&recent, frame)->node;
    lock_acquire(&calltree.lock);
    out->count = calltree_list(out->node, calls, depth);
    for (size_t i = 0; i < out->count; i++)
        out->pcs[i] = calltree_frame(calls[i]).address + 1;
    lock_release(&calltree.lock);
}

/* Folding may leave frames out, but each listed frame is really called by the next. */
static GENC_NOINLINE size_t check(bool may_fold)
{
    static __thread struct listing found;
    static __thread void *trace[TRACE_MAX];
    list(&found, FRAME_OF_CALLER());
    size_t count = (size_t)backtrace(trace, TRACE_MAX);
    size_t at = 0;
    bool is_right = found.count && found.pcs[0] == (uintptr_t)trace[1];
    for (size_t i = 1; is_right && i < found.count; i++) {
        /* The frame that a signal interrupted is listed one byte on. */
        do
            at++;
        while (may_fold && at + 1 < count &&
               (found.pcs[i - 1] - (uintptr_t)trace[at] > 1 ||
                found.pcs[i] - (uintptr_t)trace[at + 1] > 1));
        is_right = at + 1 < count && found.pcs[i] - (uintptr_t)trace[at + 1] <= 1;
    }
    if (!is_right || (!may_fold && found.count != GENC_MIN(count - 1, depth)))
        ck_abort_msg("%zu frames of %zu, wrong at %zu", found.count, count - 1, at);
    return found.count;
}

static void wander(unsigned level);

static GENC_NOINLINE void plain(unsigned level)
{
    wander(level);
    USE(0);
}

static GENC_NOINLINE void wide(unsigned level)
{
    char untouched[3 * PAGE_BYTES];
    wander(level);
    USE(untouched);
}

static GENC_NOINLINE void variable(unsigned level)
{
    void *untouched = alloca(16 * (size_t)(1 + rand_r(&seed) % 6));
    USE(untouched);
    wander(level);
    USE(untouched);
}

static GENC_NOINLINE void realigned(unsigned level)
{
    _Alignas(128) char aligned[128];
    void *untouched = alloca(16 * (size_t)(1 + rand_r(&seed) % 6));
    USE(untouched);
    wander(level);
    USE(aligned);
}

static __thread unsigned levels;
static __thread unsigned steps_left;

static GENC_NOINLINE void wander(unsigned level)
{
    static void (*const kinds[])(unsigned) = {plain, wide, variable, realigned};
    while (steps_left && (level == 0 || rand_r(&seed) % 16 < 9)) {
        steps_left--;
        if (rand_r(&seed) % 2)
            check(level > 1);
        if (level < levels)
            kinds[rand_r(&seed) % 4](level + 1);
    }
}

static void *wander_from_seed(void *argument)
{
    seed = (unsigned)(uintptr_t)argument;
    levels = 200;
    steps_left = 5000;
    wander(0);
    return NULL;
}

static void set_up(void)
{
    ck_assert(calltree_init());
}

START_TEST(shallow_stacks_are_exact)
{
    levels = 1;
    steps_left = 5000;
    wander(0);
}
END_TEST

START_TEST(random_walks_match_at_any_depth)
{
    static const uint32_t depths[] = {1, 3, 16, 64, STACK_DEPTH_MAX};
    depth = depths[_i];
    wander_from_seed(NULL);
}
END_TEST

START_TEST(threads_share_the_tree)
{
    pthread_t threads[3];
    for (size_t i = 0; i < GENC_COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, wander_from_seed, (void *)i), 0);
    for (size_t i = 0; i < GENC_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}
END_TEST

static uintptr_t tree_caller;
static size_t strays;

static GENC_NOINLINE void check_tree_frames(void)
{
    static struct listing found;
    list(&found, FRAME_OF_CALLER());
    bool has_caller = false;
    for (size_t i = 1; i < found.count; i++)
        has_caller |= found.pcs[i] == tree_caller;
    strays += !has_caller || found.pcs[0] != (uintptr_t)__builtin_return_address(0);
}

static GENC_NOINLINE void tree(unsigned height, bool is_root)
{
    if (is_root)
        tree_caller = (uintptr_t)__builtin_return_address(0);
    check_tree_frames();
    if (height) {
        tree(height - 1, false);
        USE(0);
        tree(height - 1, false);
    }
    USE(0);
}

START_TEST(branching_recursion_makes_few_nodes_and_keeps_its_callers_apart)
{
    tree(16, true);
    USE(0);
    tree(16, true);
    ck_assert_uint_eq(strays, 0);
    ck_assert_uint_lt(calltree.node_count, 10000);
}
END_TEST

static volatile size_t frames_seen;

static void on_signal(int number)
{
    (void)number;
    frames_seen = check(false);
}

START_TEST(walks_through_a_signal_on_another_stack)
{
    static char memory[64 * KIB];
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    for (int i = 0; i < 3; i++) {
        size_t own_frames = check(false);
        raise(SIGUSR1);
        ck_assert_uint_gt(frames_seen, own_frames + 2);
        raise(SIGUSR1);
    }
}
END_TEST

static void coroutine(void)
{
    static struct listing found;
    list(&found, FRAME_OF_CALLER());
    frames_seen += found.count > 0;
}

START_TEST(survives_stacks_that_are_unmapped)
{
    char *memory = mmap(NULL, MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (volatile size_t bytes = 128 * KIB; bytes >= 16 * KIB; bytes -= PAGE_BYTES) {
        ucontext_t inside;
        ucontext_t outside;
        mprotect(memory, bytes, PROT_READ | PROT_WRITE);
        getcontext(&inside);
        inside.uc_stack = (stack_t){.ss_sp = memory, .ss_size = bytes};
        inside.uc_link = &outside;
        makecontext(&inside, coroutine, 0);
        frames_seen = 0;
        swapcontext(&outside, &inside);
        ck_assert_uint_eq(frames_seen, 1);
        mprotect(memory, bytes, PROT_NONE);
    }
    check(false);
}
END_TEST

static GENC_NOINLINE void from_generated_code(void)
{
    static struct listing found;
    list(&found, FRAME_OF_CALLER());
    frames_seen = found.count;
}

/* Runs x86-64 code that calls its argument. */
static size_t frames_under(const char *code, size_t bytes)
{
    void *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, bytes);
    mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC);
    ((void (*)(void (*)(void)))page)(from_generated_code);
    return frames_seen;
}

START_TEST(generated_code_is_followed_only_by_a_sound_frame_pointer)
{
    /* push rbp; mov rbp, rsp; call rdi; pop rbp; ret */
    static const char framed[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
    /* push rbp; mov ebp, 0x1008; call rdi; pop rbp; ret */
    static const char wild[] = "\x55\xbd\x08\x10\x00\x00\xff\xd7\x5d\xc3";
    ck_assert_uint_gt(frames_under(framed, sizeof framed), check(false));
    ck_assert_uint_eq(frames_under(wild, sizeof wild), 1);
}
END_TEST

START_TEST(an_unloaded_module_keeps_its_frames)
{
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    uintptr_t pc = (uintptr_t)dlsym(library, "inet_net_pton") + 1;
    uint32_t call = calltree_call(pc).number;
    dlclose(library);
    calltree_refresh();
    const struct module *module = modules_get(calltree_frame(call).module);
    ck_assert_ptr_nonnull(strstr(module->path, "/libresolv"));
    ck_assert_uint_gt(module->record.build_id_bytes, 0);
    ck_assert_uint_eq(calltree_frame(calltree_call(pc).number).module, SNAPSHOT_NONE);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, shallow_stacks_are_exact);
    tcase_add_loop_test(tests, random_walks_match_at_any_depth, 0, 5);
    tcase_add_test(tests, threads_share_the_tree);
    tcase_add_test(tests, branching_recursion_makes_few_nodes_and_keeps_its_callers_apart);
    tcase_add_test(tests, walks_through_a_signal_on_another_stack);
    tcase_add_test(tests, survives_stacks_that_are_unmapped);
    tcase_add_test(tests, generated_code_is_followed_only_by_a_sound_frame_pointer);
    tcase_add_test(tests, an_unloaded_module_keeps_its_frames);
}
