/* A bounded XOR-linked list, from its own call site, is invisible while another site leaks. */
#include "hazard.h"

enum { NODES = 8000 };

struct node {
    uintptr_t link; /* previous ^ next */
    uint64_t payload[BLOCK / 8 - 1];
};

static OPAQUE struct node *build(void)
{
    struct node *head = NULL;
    for (int i = NODES - 1; i >= 0; i--) {
        struct node *node = hidden_new(i);
        fill(node->payload, sizeof node->payload, i);
        node->link = (uintptr_t)head;
        if (head)
            head->link ^= (uintptr_t)node;
        head = node;
    }
    return head;
}

int main(void)
{
    warm_up(BLOCK);
    struct node *node = build();
    leak_hard(BLOCK);
    uintptr_t previous = 0;
    for (int i = 0; i < NODES; i++) {
        check(node->payload, sizeof node->payload, i);
        if (victims_damaged)
            fail(CORRUPT, "node %d damaged", i);
        struct node *next = (struct node *)(node->link ^ previous);
        previous = (uintptr_t)node;
        node = next;
    }
    EXPECT(node == NULL);
    return verdict();
}
