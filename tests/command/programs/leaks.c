/* One leak of each shape, beside blocks that stay reachable. With an argument it leaks nothing. */
#include "subject.h"

#include <pthread.h>

struct node {
    struct node *next;
    char payload[40];
};

static void *volatile kept_by_global;
static char *volatile kept_by_interior;
static __thread void *volatile kept_by_tls;

static SEPARATE void lose_direct(void)
{
    escape(malloc(100)); /* line: direct */
}

static SEPARATE struct node *make_node(struct node *next)
{
    struct node *node = calloc(1, sizeof *node);
    node->next = next;
    return escape(node);
}

static SEPARATE void lose_list(void)
{
    struct node *list = NULL;
    for (volatile int i = 0; i < 10; i++)
        list = make_node(list);
    escape(list);
}

static SEPARATE void lose_cycle(void)
{
    struct node *last = make_node(NULL);
    last->next = make_node(make_node(last));
    escape(last);
}

static SEPARATE void *make_contents(void)
{
    return escape(calloc(1, 300));
}

static SEPARATE void lose_container(void)
{
    void *contents = make_contents();
    void **container = calloc(1, 16);
    *container = contents;
    escape(container);
}

static inline __attribute__((always_inline)) void inner_helper(void)
{
    escape(malloc(77)); /* line: inner */
}

static inline __attribute__((always_inline)) void outer_helper(void)
{
    inner_helper(); /* line: outer */
}

static SEPARATE void lose_inlined(void)
{
    outer_helper(); /* line: inlined */
}

static SEPARATE void lose_string(void)
{
    escape(strdup(escape("top secret contents")));
}

static SEPARATE void lose_resized(void)
{
    escape(realloc(escape(malloc(10)), 5000));
}

static SEPARATE void lose_aligned_and_large(void)
{
    escape(aligned_alloc(256, 512));
    escape(malloc(3 << 20));
}

static SEPARATE void lose_deep(int depth)
{
    if (depth)
        lose_deep(depth - 1);
    else
        escape(malloc(33));
    NO_TAIL_CALL();
}

static SEPARATE int lose_in_callback(const void *a, const void *b)
{
    escape(malloc(55));
    return *(const int *)a - *(const int *)b;
}

static SEPARATE void lose_through_libc(void)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, lose_in_callback);
}

static SEPARATE void *lose_in_thread(void *unused)
{
    escape(malloc(66));
    scrub();
    return unused;
}

static SEPARATE void keep(void)
{
    kept_by_global = make_node(make_node(NULL));
    kept_by_interior = (char *)escape(malloc(200)) + 120;
    kept_by_tls = malloc(400);
    free(escape(malloc(800)));
}

int main(int count, char **arguments)
{
    keep();
    if (count > 1)
        return (int)strtol(arguments[1], NULL, 10);

    for (volatile int i = 0; i < 7; i++)
        lose_direct(); /* line: main */
    lose_list();
    lose_cycle();
    lose_container();
    lose_inlined();
    lose_string();
    lose_resized();
    lose_aligned_and_large();
    lose_deep(*(int *)escape(&(int){40}));
    lose_through_libc();
    pthread_t thread;
    pthread_create(&thread, NULL, lose_in_thread, NULL);
    pthread_join(thread, NULL);
    scrub();
    return 0;
}
