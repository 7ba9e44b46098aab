/* For hazards that change what the process may do, and then expect an ordinary run. */
#pragma once

#include "filter.h"
#include "hazard.h"

#include <sys/prctl.h>

static inline void filter_install(const int *calls, uint32_t listed, uint32_t otherwise)
{
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter_of(calls, listed, otherwise)) != 0)
        fail(SKIPPED, "seccomp filters are not available");
}

/* Starts the program again with one argument, so that it inherits its surroundings. */
static inline void start_again(char **argv)
{
    EXPECT(execl(argv[0], argv[0], "again", (char *)NULL) != -1);
}

/* The same, with the program's module preloaded after the library. */
static inline void start_again_with_module(char **argv)
{
    char *list = NULL;
    EXPECT(asprintf(&list, "%s %s.so", getenv("LD_PRELOAD"), argv[0]) > 0);
    EXPECT(setenv("LD_PRELOAD", list, 1) == 0);
    start_again(argv);
}

/* Churns an old table while victims wait in a thread. */
static inline void churn_beside_holder(struct table *table)
{
    pthread_t thread = start(holder, NULL);
    take(&parked, 1);
    table_churn(table, store_plainly);
    give(&released, 1);
    join(thread);
}

/* Churns an old table while victims wait in a thread, and in sparse private and shared memory. */
static inline void churn_with_roots(struct table *table)
{
    slot *private = map(1024 * MB, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    slot *shared = map(MB, MAP_SHARED | MAP_ANONYMOUS, -1);
    private += 500 * MB / sizeof *private;
    victims_make(private, FEW);
    victims_make(shared, FEW);
    churn_beside_holder(table);
    victims_check(private, FEW);
    victims_check(shared, FEW);
}
