/* The only pointers were stored before a fork, in large shared memory that the child never touches.
 * The child must keep them, without mapping in the rest. */
#include "hazard.h"

enum { SIZE = 96 * MB };

int main(void)
{
    slot *shared = memset(map(SIZE, MAP_SHARED | MAP_ANONYMOUS, -1), 7, SIZE);
    slot *slots = shared + SIZE / 2 / sizeof *shared;
    warm_up(BLOCK);
    victims_make(slots, VICTIMS);
    pid_t child = fork();
    if (child) {
        int status = 0;
        EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status));
        return WEXITSTATUS(status);
    }
    leak_hard(BLOCK);
    victims_check(slots, VICTIMS);
    return verdict_within(120);
}
