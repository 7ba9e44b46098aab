/* One call site steadily sends blocks through a pipe to a thread that frees them, while another
 * site leaks. The blocks in flight are few and invisible, but their total is large. */
#include "hazard.h"

enum { BATCH = 64, BATCHES = 8192, BACKLOG = 64 };
static int ends[2];
static sem_t sent;

static void *consumer(void *unused)
{
    take(&sent, BACKLOG); /* stay behind, so that the pipe is never close to empty */
    for (int batch = 0; batch < BATCHES; batch++) {
        void *blocks[BATCH];
        take(&sent, 1);
        EXPECT(TEMP_FAILURE_RETRY(read(ends[0], blocks, sizeof blocks)) == sizeof blocks);
        for (int i = 0; i < BATCH; i++) {
            check(blocks[i], BLOCK, batch * BATCH + i);
            if (victims_damaged)
                fail(CORRUPT, "block %d damaged", batch * BATCH + i);
            free(blocks[i]);
        }
    }
    return unused;
}

int main(void)
{
    EXPECT(pipe(ends) == 0 && sem_init(&sent, 0, 0) == 0);
    if (fcntl(ends[1], F_SETPIPE_SZ, 65536) < 0)
        fail(SKIPPED, "needs a 64 KB pipe");
    warm_up(BLOCK);
    pthread_t thread = start(consumer, NULL);
    for (int batch = 0; batch < BATCHES; batch++) {
        void *blocks[BATCH];
        for (int i = 0; i < BATCH; i++)
            blocks[i] = hidden_new(batch * BATCH + i);
        EXPECT(TEMP_FAILURE_RETRY(write(ends[1], blocks, sizeof blocks)) == sizeof blocks);
        give(&sent, 1);
        leak(BLOCK, LEAK_BYTES / BATCHES);
    }
    give(&sent, BACKLOG);
    join(thread);
    return verdict();
}
