/* Signals that come at the worst moments. */
#include "tests/faults/scenes/scene.h"

#include <setjmp.h>

static slot global[FEW], rescued[2];
static sigjmp_buf out;
static volatile int faults_sent, faults_taken;

static void allocate_again(void)
{
    replace(&rescued[1]);
}

static void allocate_and_jump(int number)
{
    cue("area_get", allocate_again);
    replace(&rescued[0]);
    siglongjmp(out, number);
}

static void interrupt(void)
{
    raise(SIGUSR1);
}

static void count_fault(int number)
{
    (void)number;
    faults_taken++;
}

static void send_faults(void)
{
    faults_sent = 2;
    raise(SIGSEGV);
    kill(getpid(), SIGBUS);
}

int main(void)
{
    EXPECT(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = allocate_and_jump}, NULL) == 0);
    churn(global, FEW);
    if (!sigsetjmp(out, 1)) {
        cue("map_at", interrupt);
        global[0] = NULL;
        void *volatile block = malloc(64 * MB);
        free(block);
    }

    /* genc has its own handler for these while it reads the program's memory. */
    EXPECT(signal(SIGSEGV, count_fault) != SIG_ERR && signal(SIGBUS, count_fault) != SIG_ERR);
    cue("pagemap_scan", send_faults);
    genc_collect();
    cue("", NULL);
    EXPECT(faults_taken <= faults_sent);
    EXPECT(faults_taken == faults_sent || getenv("FAULT_FORBID") || getenv("FAULT_PLACE"));
    churn(global, FEW);
    return verdict_within(0);
}
