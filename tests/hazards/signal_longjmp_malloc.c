/* A fast timer's handler jumps out of malloc and free, in every way that libc offers, first in a
 * lone thread and then in several. Afterwards every thread must still allocate, and leaks must
 * still be collected. glibc itself does not last this long. */
/* skip-modes: glibc verify untracked */
#undef _FORTIFY_SOURCE /* which turns each kind of longjmp into __longjmp_chk */
#include "hazard.h"

#include <setjmp.h>
#include <ucontext.h>

enum { JUMPS = 30000, THREADS = 4, KEPT = 96, DELAY_NS = 15000, PATIENCE_S = 100 };
enum way { SIGLONGJMP, LONGJMP, UNDERSCORE, CHECKED, CONTEXT, WAYS };

/* NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's name */
__attribute__((noreturn)) void __longjmp_chk(sigjmp_buf buffer, int value);

static __thread sigjmp_buf buffer;
static __thread ucontext_t context;
static __thread volatile enum way way;
static __thread volatile long handled;
static __thread timer_t timer;

static void jump(int number)
{
    /* A jump that stays inside the handler must leave its frame alone. */
    sigjmp_buf inner;
    if (handled % 7 == 0 && !sigsetjmp(inner, 0))
        siglongjmp(inner, 1);
    handled++;
    errno = EDOM;
    switch (way) {
    case SIGLONGJMP:
        siglongjmp(buffer, number);
    case LONGJMP:
        longjmp(buffer, number);
    case UNDERSCORE:
        _longjmp(buffer, number);
    case CHECKED:
        __longjmp_chk(buffer, number);
    default:
        setcontext(&context);
        fail(BEHAVIOUR, "setcontext returned");
    }
}

static void timer_make(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = gettid();
    EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
}

/* Bins fill and empty all the time. A slot that is handed out twice spoils one of two patterns. */
__attribute__((noreturn)) static OPAQUE void churn(slot *kept, long round)
{
    static const size_t sizes[] = {16, 200, 1000, 48, 3000, 16, 1000, 300000};
    size_t size = sizes[round % COUNT(sizes)];
    int count = size > 100000 ? 1 : KEPT;
    long delay_ns = DELAY_NS / 3 + round * 7919 % DELAY_NS;
    EXPECT(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = delay_ns}, NULL) == 0);
    for (;;) {
        for (int i = 0; i < KEPT; i++) {
            uintptr_t *block = kept[i];
            kept[i] = NULL;
            if (block && *block != (uintptr_t)&kept[i])
                fail(CORRUPT, "a block was handed out twice");
            free(block);
        }
        for (int i = 0; i < count; i++) {
            volatile uintptr_t *block = malloc(size);
            EXPECT(block);
            *block = (uintptr_t)&kept[i];
            kept[i] = (void *)block;
        }
    }
}

/* The mask is the handler's, unless the jump restores another. */
static void check_landing(long round, bool restores_mask)
{
    sigset_t mask, none;
    EXPECT(errno == EDOM && handled == round + 1);
    sigemptyset(&none);
    EXPECT(pthread_sigmask(SIG_SETMASK, &none, &mask) == 0);
    EXPECT(sigismember(&mask, SIGUSR1) == !restores_mask && !sigismember(&mask, SIGUSR2));
}

static OPAQUE void jump_once(slot *kept, long round)
{
    way = (enum way)(round % WAYS);
    if (way == CONTEXT) {
        getcontext(&context);
        if (handled == round)
            churn(kept, round);
    } else if (!sigsetjmp(buffer, way == SIGLONGJMP)) {
        /* The frame grows after setjmp. */
        *(volatile char *)__builtin_alloca(1 + (size_t)round % 64) = 0;
        churn(kept, round);
    }
    check_landing(round, way == SIGLONGJMP || way == CONTEXT);
}

static void *jump_often(void *count)
{
    slot local[FEW], kept[KEPT] = {0};
    victims_make(local, FEW);
    timer_make();
    for (long round = 0; round < (long)count; round++)
        jump_once(kept, round);
    leak(BLOCK, LEAK_BYTES / 4);
    victims_check(local, FEW);
    return NULL;
}

/* Every other thread has its handlers on an alternate stack. */
static void *jump_from_alternate_stack(void *count)
{
    EXPECT(sigaltstack(&(stack_t){.ss_sp = map_private(MB), .ss_size = MB}, NULL) == 0);
    return jump_often(count);
}

int main(void)
{
    alarm(PATIENCE_S); /* ends a hang */
    struct sigaction action = {.sa_handler = jump, .sa_flags = SA_ONSTACK};
    EXPECT(sigaction(SIGUSR1, &action, NULL) == 0);
    warm_up(BLOCK);
    jump_often((void *)JUMPS);

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] =
            start(i % 2 ? jump_from_alternate_stack : jump_often, (void *)(JUMPS / THREADS));
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    leak_hard(BLOCK);
    return verdict();
}
