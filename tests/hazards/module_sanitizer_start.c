/* ThreadSanitizer registers fork handlers while it starts, before any constructor and before its
 * own pthread_once can work. */
/* link: -rdynamic */
/* skip-modes: verify untracked */
#include "hazard.h"

static int fork_count;

/* NOLINTNEXTLINE(readability-non-const-parameter): glibc's signature */
__attribute__((visibility("default"))) int pthread_once(pthread_once_t *once, void (*run)(void))
{
    fail(BEHAVIOUR, "pthread_once was called on %p for %p", (void *)once, (void *)run);
}

static void count_fork(void)
{
    fork_count++;
}

static void register_handlers(void)
{
    EXPECT(pthread_atfork(count_fork, NULL, NULL) == 0);
}

__attribute__((section(".preinit_array"), used)) static void (*first)(void) = register_handlers;

int main(void)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    EXPECT(waitpid(child, &status, 0) == child && status == 0 && fork_count == 1);
    return verdict();
}
