/* The only pointers are members of packed structs, at every alignment, in globals and the heap. */
#include "hazard.h"

struct __attribute__((packed)) record {
    char kind;
    void *pointer;
};

static volatile struct record global[VICTIMS];

int main(void)
{
    volatile struct record *heap = calloc(VICTIMS, sizeof *heap);
    EXPECT(heap);
    warm_up(BLOCK);
    for (int i = 0; i < VICTIMS; i++) {
        global[i].pointer = victim_new(BLOCK, i);
        heap[i].pointer = victim_new(BLOCK, VICTIMS + i);
    }
    leak_hard(BLOCK);
    for (int i = 0; i < VICTIMS; i++) {
        victim_check(global[i].pointer, BLOCK, i);
        victim_check(heap[i].pointer, BLOCK, VICTIMS + i);
    }
    return verdict();
}
