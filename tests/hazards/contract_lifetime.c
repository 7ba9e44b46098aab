/* Allocation and collection work before any constructor and after every destructor, the process's
 * and a thread's. */
/* skip-modes: untracked */
#include "hazard.h"

static slot early[FEW];
static pthread_key_t key;

static void before_constructors(void)
{
    victims_make(early, FEW);
    leak(BLOCK, 48 * MB);
    free(realloc(block_new(BLOCK, 0), MB));
}

__attribute__((section(".preinit_array"), used)) static void (*first)(void) = before_constructors;

/* It asks to be called again for as long as the thread library is willing. */
static void as_thread_ends(void *block)
{
    check(block, BLOCK, 1);
    free(block);
    pthread_setspecific(key, block_new(BLOCK, 1));
}

static void *set_key(void *unused)
{
    pthread_setspecific(key, block_new(BLOCK, 1));
    return unused;
}

/* Streams are flushed last of all. */
static ssize_t after_destructors(void *cookie, const char *text, size_t size)
{
    (void)cookie;
    (void)text;
    (void)size;
    leak_hard(BLOCK);
    victims_check(early, FEW);
    for (int i = 0; i < FEW; i++)
        free(early[i]);
    _exit(verdict());
}

int main(void)
{
    EXPECT(pthread_key_create(&key, as_thread_ends) == 0);
    for (int i = 0; i < 200; i++)
        join(start(set_key, NULL));
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = after_destructors});
    EXPECT(stream && fputc('x', stream) == 'x');
    return BEHAVIOUR;
}
