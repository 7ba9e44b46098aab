/* Spends its time in malloc and free, and aborts if two of its blocks are ever one. */
#include "subject.h"

#include <unistd.h>

int main(void)
{
    static size_t *blocks[4096];
    if (write(STDOUT_FILENO, "ready\n", 6) != 6)
        return 1;
    for (size_t round = 0;; round++) {
        size_t index = round * 2654435761U % (sizeof blocks / sizeof *blocks);
        if (blocks[index] && *blocks[index] != index)
            abort();
        free(blocks[index]);
        blocks[index] = escape(malloc(16 + round % 3 * 16));
        *blocks[index] = index;
    }
}
