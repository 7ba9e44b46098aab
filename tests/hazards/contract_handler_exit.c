/* Old single-threaded programs call fork and exit from handlers that may have interrupted malloc,
 * and their exit handlers allocate and free. glibc takes no lock there, and mostly survives. */
/* skip-modes: verify untracked glibc */
#include "hazard.h"

#include <sys/time.h>

static slot kept[FEW];

static void clean_up(void)
{
    victims_check(kept, FEW);
    for (int i = 0; i < FEW; i++) {
        free(kept[i]);
        size_t size = (size_t)BLOCK << i % 12;
        void *block = realloc(block_new(size, i), 2 * size);
        check(block, size, i);
        free(block);
    }
    EXPECT(!victims_damaged);
}

static void expect_success(pid_t child)
{
    int status = 0;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void on_timer(int signal)
{
    (void)signal;
    pid_t child = fork();
    if (child)
        expect_success(child);
    alarm(30); /* ends a hang */
    exit(0);
}

/* Stays in the slow paths, where the locks are. */
__attribute__((noreturn)) static void run_until_signal(int round)
{
    static slot blocks[512];
    victims_make(kept, FEW);
    EXPECT(atexit(clean_up) == 0);
    EXPECT(sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_timer}, NULL) == 0);
    EXPECT(setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 100}, NULL) == 0);
    for (size_t size = (size_t)BLOCK << round % 12;;) {
        for (int i = 0; i < COUNT(blocks); i++)
            blocks[i] = malloc(size);
        for (int i = 0; i < COUNT(blocks); i++)
            free(blocks[i]);
    }
}

int main(void)
{
    for (int round = 0; round < 24; round++) {
        pid_t child = fork();
        if (child == 0)
            run_until_signal(round);
        expect_success(child);
    }
    return verdict();
}
