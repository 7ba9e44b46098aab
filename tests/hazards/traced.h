/* For hazards that run themselves again under a tracer. */
#pragma once

#include "hazard.h"

#include <poll.h>

static void *keep_polling(void *unused)
{
    slot local[FEW];
    victims_make(local, FEW);
    while (leaking())
        EXPECT(poll(NULL, 0, 20) == 0);
    victims_check(local, FEW);
    return unused;
}

static inline int run_traced(void)
{
    warm_up(BLOCK);
    pthread_t thread = start(keep_polling, NULL);
    leak_while_parked(holder);
    STORE(leak_over, 1);
    join(thread);
    return verdict();
}

/* Takes the library out of the tracer's environment, and returns `prefix` with the setting. */
static inline char *move_preload(const char *prefix)
{
    char *setting = NULL;
    EXPECT(asprintf(&setting, "%sLD_PRELOAD=%s", prefix, getenv("LD_PRELOAD")) > 0);
    EXPECT(unsetenv("LD_PRELOAD") == 0);
    return setting;
}
