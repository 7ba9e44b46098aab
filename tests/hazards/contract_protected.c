/* glibc unmaps a large block, so a program may free one without taking off its guard page. */
/* skip-modes: untracked */
#include "protect.h"

#include <malloc.h>

int main(void)
{
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);
    for (size_t size = MB / 8; size <= 4 * MB; size *= 2) {
        for (int way = 0; way < WAYS; way++) {
            char *pages = aligned_alloc(PAGE, size);
            protect(pages, way);
            free(pages);
            pages = aligned_alloc(PAGE, size);
            explicit_bzero(pages, size);
            protect(pages + size - 2 * (size_t)PAGE, way);
            free(realloc(pages, size / 2));
            pages = aligned_alloc(PAGE, size);
            explicit_bzero(pages, size);
            free(pages);
        }
    }
    return verdict();
}
