/* Pointers reach an old block without a store, on pages that mremap moves there from another. */
#include "protect.h"

enum { PAGES = 200, PAGE_SLOTS = PAGE / sizeof(slot) };

static slot *old_pages(void)
{
    slot *block = aligned_alloc(PAGE, 4 * MB);
    explicit_bzero((void *)block, 4 * MB);
    return block;
}

int main(void)
{
    slot *from = old_pages();
    slot *to = old_pages();
    warm_up(BLOCK);
    for (size_t at = 0; at < (size_t)PAGES * PAGE_SLOTS; at += PAGE_SLOTS) {
        for (size_t i = at; i < at + FEW; i++)
            from[i] = victim_new(BLOCK, (uintptr_t)&to[i]);
        EXPECT(mremap((void *)&from[at], PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, &to[at]) ==
               &to[at]);
        scrub();
        leak(BLOCK, LEAK_BYTES / PAGES);
    }
    for (size_t at = 0; at < (size_t)PAGES * PAGE_SLOTS; at += PAGE_SLOTS)
        victims_check(&to[at], FEW);
    return verdict();
}
