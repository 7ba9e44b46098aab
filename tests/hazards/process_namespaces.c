/* Entering a user namespace needs a process with one thread, here right after cycles that were
 * long enough for helpers. Then threads run in a pid namespace whose /proc is the outer one. */
/* skip-modes: verify untracked minor */
#include "hazard.h"

#include <sched.h>

static OPAQUE void *tree_new(int depth)
{
    void **node = calloc(2, sizeof *node);
    EXPECT(node);
    for (int i = 0; i < 2 && depth; i++)
        node[i] = tree_new(depth - 1);
    return node;
}

int main(void)
{
    slot tree = tree_new(19);
    if (unshare(CLONE_THREAD) != 0)
        fail(errno == EINVAL ? BEHAVIOUR : SKIPPED, "unshare failed");
    for (size_t done = 0; done < 128 * MB; done += 16 * BLOCK) {
        leak(BLOCK, 16 * BLOCK);
        EXPECT(unshare(CLONE_THREAD) == 0);
    }
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0)
        fail(errno == EINVAL ? BEHAVIOUR : SKIPPED, "a user namespace is refused");
    leak(BLOCK, 64 * MB);
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        EXPECT(getpid() == 1);
        leak_while_parked(holder);
    } else {
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
    EXPECT(tree);
    return verdict();
}
