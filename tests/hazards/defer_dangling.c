/* Under GENC_FREE=defer, a freed block keeps its contents while anything points to it, a second
 * free is harmless, and all other freed memory is still used again. */
/* env: GENC_FREE=defer */
/* skip-modes: glibc */
#include "hazard.h"

static void (*volatile release)(void *) = free;
static void *(*volatile resize)(void *, size_t) = realloc;

static const size_t sizes[] = {BLOCK, 40000, MB};
static slot freed[COUNT(sizes)], outgrown[COUNT(sizes)], shrunk[COUNT(sizes)];
static slot *volatile parent;

static OPAQUE void dangle(void)
{
    for (int i = 0; i < COUNT(sizes); i++) {
        release(freed[i] = block_new(sizes[i], 1));
        release(resize(outgrown[i] = block_new(sizes[i], 2), 3 * sizes[i]));
        release(resize(shrunk[i] = block_new(sizes[i], 3), sizes[i] / 5));
    }
    parent = malloc(FEW * sizeof *parent);
    victims_make(parent, FEW);
    for (int i = 0; i < FEW; i++)
        release(parent[i]);
    release((void *)parent);
}

/* Each freed node still points to the one before it. */
static OPAQUE void churn_lists(size_t size)
{
    for (size_t done = 0; done < LEAK_BYTES / 2; done += 8 * size) {
        void **head = NULL;
        for (int i = 0; i < 8; i++) {
            void **node = block_new(size, 0);
            *node = head;
            head = node;
        }
        for (; head; head = *head)
            release(head);
    }
}

int main(void)
{
    dangle();
    scrub();
    for (int i = 0; i < COUNT(sizes); i++) {
        churn_lists(sizes[i]);
        void *fresh = block_new(sizes[i], 4);
        release(freed[i]);
        leak(sizes[i], sizes[i]);
        check(fresh, sizes[i], 4);
    }
    for (int i = 0; i < COUNT(sizes); i++) {
        check(freed[i], sizes[i], 1);
        check(outgrown[i], sizes[i], 2);
        check(shrunk[i], sizes[i], 3);
    }
    victims_check(parent, FEW);
    return verdict();
}
