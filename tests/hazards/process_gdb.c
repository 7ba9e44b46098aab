/* A threaded program runs under gdb, which must not halt at a stop. */
/* skip-modes: verify untracked minor sliced */
#include "traced.h"

int main(int count, char **arguments)
{
    if (count > 1)
        return run_traced();
    execlp("gdb", "gdb", "-nx", "-batch", "-return-child-result", "-ex",
           move_preload("set exec-wrapper env "), "-ex", "run", "--args", arguments[0], "again",
           (char *)NULL);
    fail(SKIPPED, "gdb is not installed");
}
