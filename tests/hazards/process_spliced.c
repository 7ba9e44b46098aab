/* Blocks are spliced into a pipe and never freed. The pipe holds their pages, not a copy. */
#include "hazard.h"

#include <sys/uio.h>

enum { SPLICED = 8 };

static OPAQUE void splice_victim(int pipe_end, int id)
{
    EXPECT(vmsplice(pipe_end, &(struct iovec){victim_new(BLOCK, id), BLOCK}, 1, 0) == BLOCK);
}

int main(void)
{
    int ends[2];
    EXPECT(pipe(ends) == 0);
    warm_up(BLOCK);
    for (int i = 0; i < SPLICED; i++)
        splice_victim(ends[1], i);
    leak_hard(BLOCK);
    for (int i = 0; i < SPLICED; i++) {
        uint64_t copy[BLOCK / sizeof(uint64_t)];
        EXPECT(read(ends[0], copy, BLOCK) == BLOCK);
        check(copy, BLOCK, i);
    }
    return verdict();
}
