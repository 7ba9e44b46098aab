/* Children that libc does not know: a raw thread, a process that shares the memory, a vfork child
 * that allocates, and a raw fork. The first two run on lost blocks. */
/* skip-modes: verify untracked minor */
#include "hazard.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

enum { STACK = 65536 };
enum { STARTING, WAITING, RELEASED, FINISHED };

static slot handed[FEW];
static int phase;

/* Shares the parent's TLS, so it allocates nothing. */
static int hold_on_own_stack(void *unused)
{
    (void)unused;
    slot local[FEW];
    for (int i = 0; i < FEW; i++) {
        local[i] = handed[i];
        handed[i] = NULL;
    }
    STORE(phase, WAITING);
    while (LOAD(phase) == WAITING)
        syscall(SYS_futex, &phase, FUTEX_WAIT, WAITING, NULL);
    for (int i = 0; i < FEW; i++)
        handed[i] = local[i];
    STORE(phase, FINISHED);
    return 0;
}

static OPAQUE pid_t clone_on_lost_block(int flags)
{
    STORE(phase, STARTING);
    victims_make(handed, FEW);
    return clone(hold_on_own_stack, (char *)block_new(STACK, 0) + STACK, flags, NULL);
}

static void await_phase(int wanted)
{
    while (LOAD(phase) != wanted)
        sleep_until(now_ms() + 1);
}

static pid_t leak_beside(int flags, size_t bytes)
{
    pid_t child = clone_on_lost_block(flags);
    EXPECT(child > 0);
    await_phase(WAITING);
    scrub();
    leak(STACK, bytes / 2);
    leak(BLOCK, bytes / 2);
    STORE(phase, RELEASED);
    syscall(SYS_futex, &phase, FUTEX_WAKE, 1);
    await_phase(FINISHED);
    victims_check(handed, FEW);
    return child;
}

static void expect_success(pid_t child)
{
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static int allocate_in_parents_heap(void *unused)
{
    (void)unused;
    leak(BLOCK, 48 * MB);
    return 0;
}

int main(void)
{
    slot local[FEW];
    warm_up(STACK);
    warm_up(BLOCK);
    victims_make(local, FEW);
    leak_beside(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, LEAK_BYTES);
    EXPECT(verdict() == 0);
    expect_success(leak_beside(CLONE_VM | SIGCHLD, 128 * MB));
    expect_success(clone(allocate_in_parents_heap, (char *)map_private(STACK) + STACK,
                         CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL);
    if (child != 0)
        expect_success(child);
    leak_hard(BLOCK);
    victims_check(local, FEW);
    return verdict_within(400);
}
