/* A queue whose items are never freed, so each dead one points to the next. One stale word that the
 * allocator left on the stack would keep them all. */
#include "queue.h"

int main(void)
{
    for (size_t i = 0; i < LEAK_BYTES / ITEM; i++) {
        put();
        if (i >= WAITING)
            get();
    }
    return verdict();
}
