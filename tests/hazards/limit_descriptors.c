/* RLIMIT_NOFILE is exhausted, so nothing can be opened for the whole of the leak. */
#include "hazard.h"

int main(void)
{
    struct table *table = table_new();
    EXPECT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    while (dup(STDERR_FILENO) >= 0) {
    }
    EXPECT(errno == EMFILE);
    pthread_t thread = start(holder, NULL);
    take(&parked, 1);
    table_churn(table, store_plainly);
    give(&released, 1);
    join(thread);
    return verdict();
}
