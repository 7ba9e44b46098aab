#include "scan/os/seccomp.h"

#include "base/sys.h"
#include "scan/os/bpf.h"
#include "tests/hazards/filter.h"
#include "tests/unit/inside.h"

#include <stdlib.h>
#include <sys/prctl.h>

static const struct sock_fprog *killing(int call)
{
    return filter_of((int[]){call, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
}

static bool install(const struct sock_fprog *program)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program) == 0;
}

START_TEST(an_unreadable_filter_rules_out_optional_calls)
{
    ck_assert(install(killing(SYS_prctl)));
    ck_assert(!seccomp_allows(SYS_userfaultfd, 0));
    ck_assert(!seccomp_allows(SYS_clone, 0));
    start_idle_thread();
    ck_assert(seccomp_allows(SYS_clone, 0));
}
END_TEST

START_TEST(a_filter_that_appears_unannounced_is_noticed)
{
    ck_assert_int_eq(seccomp_allows(SYS_mincore, 0), prctl(PR_GET_SECCOMP) == 0);
    ck_assert(install(killing(SYS_mincore)));
    ck_assert(!seccomp_allows(SYS_mincore, 0));
}
END_TEST

START_TEST(an_announced_filter_vetoes_only_what_it_kills)
{
    bool was_free = prctl(PR_GET_SECCOMP) == 0;
    seccomp_refused(seccomp_installing(killing(SYS_getuid), false));
    seccomp_installing(killing(SYS_getppid), false);
    ck_assert(install(killing(SYS_getppid)));
    ck_assert_int_eq(sys_call(SYS_getppid), -EPERM);
    ck_assert_int_eq(sys_call(SYS_getuid), getuid());
    ck_assert(!seccomp_allows(SYS_getppid, 0));
    ck_assert_int_eq(seccomp_allows(SYS_mincore, 0), was_free);
}
END_TEST

static struct sock_filter random_step(unsigned *seed)
{
    static const uint16_t operations[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_OR, BPF_AND, BPF_XOR};
    static const uint16_t jumps[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    uint32_t k = (uint32_t)rand_r(seed);
    uint16_t source = k & 64 ? BPF_X : BPF_K;
    const struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + k % 12 * 4),
        BPF_STMT(BPF_ALU | operations[k % 6] | source, k),
        BPF_STMT(BPF_ALU | operations[k % 6] | source, k),
        BPF_STMT(BPF_ALU | (k & 32 ? BPF_LSH : BPF_RSH) | BPF_K, k % 8),
        BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, k % 7 + 1),
        BPF_STMT(BPF_ALU | BPF_NEG, 0),
        BPF_STMT(BPF_MISC | (k & 1 ? BPF_TAX : BPF_TXA), 0),
        BPF_STMT(k & 1 ? BPF_ST : BPF_STX, 0),
        BPF_STMT((k & 1 ? BPF_LD : BPF_LDX) | BPF_MEM, 0),
        BPF_STMT(BPF_LDX | (k & 1 ? BPF_IMM : BPF_LEN), k),
        BPF_JUMP(BPF_JMP | jumps[k % 4] | source, k, k >> 8 & 1, ~k >> 8 & 1),
    };
    return steps[(size_t)rand_r(seed) % GENC_COUNT(steps)];
}

/* Each program turns getppid's arguments into an errno. */
START_TEST(the_interpreter_agrees_with_the_kernel)
{
    unsigned seed = (unsigned)_i;
    struct sock_filter code[32] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_ST, 0),
        [28] = BPF_STMT(BPF_ALU | BPF_XOR | BPF_X, 0),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0x7ff),
        BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_ERRNO),
        BPF_STMT(BPF_RET | BPF_A, 0)};
    for (size_t i = 4; i < 28; i++)
        code[i] = random_step(&seed);
    ck_assert(install(&(struct sock_fprog){GENC_COUNT(code), code}));
    for (int round = 0; round < 20; round++) {
        struct seccomp_data call = {.nr = SYS_getppid};
        for (size_t i = 0; i < 6; i++)
            call.args[i] = (uint64_t)rand_r(&seed) * 0x9e3779b97f4a7c15U;
        const __u64 *a = call.args;
        ck_assert_int_eq(-sys_call(SYS_getppid, a[0], a[1], a[2], a[3], a[4], a[5]),
                         bpf_run(code, GENC_COUNT(code), &call) & SECCOMP_RET_DATA);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, an_unreadable_filter_rules_out_optional_calls);
    tcase_add_test(tests, a_filter_that_appears_unannounced_is_noticed);
    tcase_add_test(tests, an_announced_filter_vetoes_only_what_it_kills);
    tcase_add_loop_test(tests, the_interpreter_agrees_with_the_kernel, 0, 40);
}
