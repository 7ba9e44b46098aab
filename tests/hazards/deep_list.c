/* A list of ten million nodes must be marked without running out of stack or memory.
 * It occupies about 320 MB, so the leak and the bound are larger than usual. */
#include "hazard.h"

enum { NODES = 10000000 };

struct node {
    uint64_t payload[2];
    struct node *next;
};

int main(void)
{
    struct node *head = NULL;
    warm_up(sizeof *head);
    for (int i = NODES - 1; i >= 0; i--) {
        struct node *node = block_new(sizeof *node, i);
        node->next = flip(head);
        head = node;
    }
    scrub();
    leak(sizeof *head, 1200 * MB);
    for (int i = 0; i < NODES; i++, head = flip(head->next)) {
        check(head->payload, sizeof head->payload, i);
        if (victims_damaged)
            fail(CORRUPT, "node %d damaged", i);
    }
    return verdict_within(900);
}
