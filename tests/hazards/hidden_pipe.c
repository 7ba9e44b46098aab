/* A bounded set of pointers, from their own call site, waits in a pipe while another site leaks. */
#include "hazard.h"

int main(void)
{
    int ends[2];
    void *block;
    EXPECT(pipe(ends) == 0);
    warm_up(BLOCK);
    for (int i = 0; i < VICTIMS; i++) {
        block = hidden_new(i);
        EXPECT(write(ends[1], &block, sizeof block) == sizeof block);
    }
    leak_hard(BLOCK);
    for (int i = 0; i < VICTIMS; i++) {
        EXPECT(read(ends[0], &block, sizeof block) == sizeof block);
        check(block, BLOCK, i);
    }
    return verdict();
}
