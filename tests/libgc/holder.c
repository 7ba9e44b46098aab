/* Holds collected blocks from a global, says so, and waits for its input to end. */
#include <gc.h>
#include <stdio.h>

static void *volatile nodes;

static __attribute__((noinline)) void add_node(void)
{
    void **node = GC_MALLOC(1000);
    *node = nodes;
    nodes = node;
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        add_node();
    GC_gcollect();
    puts("ready");
    fflush(stdout);
    return getchar() != EOF;
}
