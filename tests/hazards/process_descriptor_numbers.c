/* While another thread collects, every new descriptor gets the number that it would under glibc,
 * and the program can use all that its limit allows. */
#include "hazard.h"

enum { LIMIT = 300 };

int main(void)
{
    struct rlimit limit;
    closefrom(3);
    EXPECT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = LIMIT;
    if (limit.rlim_max < 2 * (rlim_t)LIMIT || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        fail(SKIPPED, "the hard limit on descriptors is too low");
    pthread_t thread = start(leaker, NULL);
    for (int round = 0; leaking(); round++) {
        int end = round % 16 ? 8 : LIMIT;
        for (int fd = 3; fd < end; fd++)
            EXPECT(dup(STDERR_FILENO) == fd);
        EXPECT(end < LIMIT || dup(STDERR_FILENO) == -1);
        for (int fd = 3; fd < end; fd++)
            EXPECT(close(fd) == 0);
    }
    join(thread);
    return verdict();
}
