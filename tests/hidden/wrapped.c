/* A bounded structure that is hidden in no known way comes through the same static wrappers as a
 * leak of the same size. The program is stripped. */
#include "tests/hazards/hidden.h"

enum { LEAK_PER_BLOCK = 100 };

static slot hidden[8 * VICTIMS];

static OPAQUE void *xmalloc(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        abort();
    return memory;
}

static OPAQUE void *xzalloc(size_t size)
{
    return memset(xmalloc(size), 0, size);
}

int main(void)
{
    for (int i = 0; i < COUNT(hidden); i++) {
        void *block = i % 2 ? xmalloc(BLOCK) : xzalloc(BLOCK);
        fill(block, BLOCK, (uintptr_t)&hidden[i]);
        hidden[i] = veil(block);
        for (int j = 0; j < LEAK_PER_BLOCK; j += 2) {
            fill(xmalloc(BLOCK), BLOCK, 0);
            fill(xzalloc(BLOCK), BLOCK, 0);
        }
    }
    hidden_check(hidden, COUNT(hidden));
    return verdict_within(120);
}
