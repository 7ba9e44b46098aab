/* A threaded process forks while another thread leaks. Every child must be able to allocate,
 * and one goes on to start a thread and leak heavily with inherited victims. */
#include "hazard.h"

static slot inherited[VICTIMS];

static void await(pid_t child)
{
    int status;
    EXPECT(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child);
    if (WIFSIGNALED(status))
        fail(128 + WTERMSIG(status), "child was killed");
    if (WEXITSTATUS(status))
        _exit(WEXITSTATUS(status));
}

static int live_long(struct table *table)
{
    pthread_t thread = start(holder, NULL);
    take(&parked, 1);
    table_churn(table, store_plainly);
    give(&released, 1);
    join(thread);
    victims_check(inherited, VICTIMS);
    return verdict();
}

int main(void)
{
    struct table *table = table_new();
    victims_make(inherited, VICTIMS);
    pthread_t thread = start(leaker, NULL);
    sleep_until(now_ms() + 50);
    pid_t long_lived = fork();
    if (long_lived == 0)
        _exit(live_long(table));
    do {
        pid_t child = fork();
        if (child == 0) {
            leak(BLOCK, MB);
            _exit(0);
        }
        await(child);
    } while (leaking());
    join(thread);
    await(long_lived);
    table_churn(table, store_plainly);
    victims_check(inherited, VICTIMS);
    return verdict();
}
