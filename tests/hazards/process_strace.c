/* A threaded program runs under strace, which holds a thread at every call and signal. */
/* skip-modes: verify untracked minor sliced */
#include "traced.h"

int main(int count, char **arguments)
{
    if (count > 1)
        return run_traced();
    execlp("strace", "strace", "-f", "-o", "/dev/null", "-E", move_preload(""), arguments[0],
           "again", (char *)NULL);
    fail(SKIPPED, "strace is not installed");
}
