/* Double, interior and foreign frees, and writes to freed blocks, never make malloc return a wild
 * or live block. */
/* skip-modes: glibc untracked */
#include "chance.h"
#include "hazard.h"

static void (*volatile release)(void *) = free;
static void *(*volatile resize)(void *, size_t) = realloc;

static struct {
    char *block;
    size_t size;
} live[256];

static void misuse(int index, char *foreign)
{
    char *block = live[index].block;
    size_t size = live[index].size;
    release(block + 1 + random_below(size));
    release(foreign + random_below(4096));
    release(&live[index]);
    release(&size);
    release((void *)random_next());
    check(block, size, index);

    release(block);
    release(block);
    EXPECT(!resize(block, size) && errno == ENOMEM);
    /* Other allocators keep their links here. */
    for (size_t word = 0; word < 2; word++)
        ((slot *)block)[word] = word ? foreign : live[random_below(COUNT(live))].block;
}

int main(void)
{
    char *foreign = map_private(8192);
    for (int round = 0; round < 20000; round++) {
        int index = (int)random_below(COUNT(live));
        if (live[index].block)
            misuse(index, foreign);
        live[index].size = 16 + random_below((size_t)8 << random_below(round % 50 ? 10 : 17));
        live[index].block = block_new(live[index].size, index);
        leak(BLOCK, 4096);
    }
    for (int index = 0; index < COUNT(live); index++)
        check(live[index].block, live[index].size, index);
    for (int i = 0; i < 8192; i++)
        EXPECT(foreign[i] == 0);
    return verdict();
}
