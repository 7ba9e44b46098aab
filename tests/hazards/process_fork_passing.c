/* A thread keeps passing values to the kernel while another forks. Every child must reclaim. */
#include "hazard.h"

#include <sys/uio.h>

enum { CHILDREN = 4 };

/* A long vector takes a while to record, so most forks come in the middle. */
static void *pass_values(void *unused)
{
    static struct iovec parts[UIO_MAXIOV];
    while (leaking())
        vmsplice(-1, parts, COUNT(parts), 0);
    return unused;
}

int main(void)
{
    pid_t children[CHILDREN];
    pthread_t thread = start(pass_values, NULL);
    for (int i = 0; i < CHILDREN; i++) {
        sleep_until(now_ms() + 2);
        if ((children[i] = fork()) == 0) {
            leak(BLOCK, (BOUND_MB + 20) * MB);
            _exit(verdict());
        }
    }
    STORE(leak_over, 1);
    join(thread);
    for (int i = 0; i < CHILDREN; i++) {
        int status = -1;
        EXPECT(waitpid(children[i], &status, 0) == children[i] && status == 0);
    }
    return verdict();
}
