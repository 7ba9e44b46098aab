/* The only pointers are in mappings that the program placed all through the two terabytes above
 * its heap, as a runtime that picks random addresses does. One hint is in the heap's way. */
#include "hazard.h"

#include <sys/syscall.h>

enum { PLACES = 64, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS };
#define STRIDE ((uintptr_t)1 << 35)

int main(void)
{
    static slot *places[PLACES];
    uintptr_t heap = (uintptr_t)block_new(BLOCK, 0) & -MB;
    places[0] = mmap((void *)(heap + 16 * MB), MB, PROT_READ | PROT_WRITE, FLAGS, -1, 0);
    for (int i = 1; i < PLACES; i++) {
        uintptr_t hint = (heap & -STRIDE) + i * STRIDE + STRIDE / 2 + 1234 * MB;
        places[i] = (slot *)syscall(SYS_mmap, hint, MB, PROT_READ | PROT_WRITE, FLAGS, -1, 0);
    }
    warm_up(BLOCK);
    for (int i = 0; i < PLACES; i++) {
        EXPECT(places[i] != MAP_FAILED);
        victims_make(places[i], FEW);
    }
    leak_hard(BLOCK);
    for (int i = 0; i < PLACES; i++)
        victims_check(places[i], FEW);
    return verdict();
}
