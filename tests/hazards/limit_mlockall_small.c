/* Under the default limit on locked memory, a small program can lock all and start a thread, also
 * after it has freed a buffer. */
/* skip-modes: verify asserting untracked */
#include "hazard.h"

enum { NOBODY = 65534, SIZES = 1000 };

static void *allocate_many_sizes(void *unused)
{
    for (size_t size = 8; size < SIZES; size += 8)
        free(block_new(size, 0));
    return unused;
}

int main(void)
{
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 * MB, 8 * MB}) != 0)
        fail(SKIPPED, "too little memory may be locked");
    EXPECT(getuid() != 0 || setuid(NOBODY) == 0);
    EXPECT(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    free(block_new(3 * MB, 0));
    for (size_t done = 0, size = 0; done < 2 * MB; done += size)
        block_new(size = 8 + (size + 40) % SIZES, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    EXPECT(pthread_attr_init(&attributes) == 0);
    EXPECT(pthread_attr_setstacksize(&attributes, MB / 2) == 0);
    EXPECT(pthread_create(&thread, &attributes, allocate_many_sizes, NULL) == 0);
    join(thread);
    return verdict();
}
