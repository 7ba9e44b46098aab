/* The program starts under an RLIMIT_AS of 1 GB, and still needs room for its own mappings. */
#include "hazard.h"

static slot global[VICTIMS];

int main(int argc, char **argv)
{
    if (argc == 1) {
        EXPECT(setrlimit(RLIMIT_AS, &(struct rlimit){1024 * MB, 1024 * MB}) == 0);
        EXPECT(execl(argv[0], argv[0], "limited", (char *)NULL) != -1);
    }
    warm_up(BLOCK);
    victims_make(global, VICTIMS);
    leak_hard(BLOCK);
    map_private(256 * MB);
    victims_check(global, VICTIMS);
    return verdict();
}
