/* A plug-in opened with RTLD_DEEPBIND binds malloc in libc first. Blocks pass both ways. */
/* skip-modes: untracked */
#ifdef MODULE
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

void *plugin_make(int way, size_t size)
{
    void *block = NULL;
    if (way % 4 == 0)
        return posix_memalign(&block, 64, size) == 0 ? block : NULL;
    if (way % 4 == 1)
        return realloc(strdup("from libc"), size);
    return way % 4 == 2 ? malloc(size) : calloc(1, size);
}

size_t plugin_take(void *block)
{
    size_t size = malloc_usable_size(block);
    free(block);
    return size;
}
#else
#include "hazard.h"

#include <malloc.h>

static slot blocks[FEW];

int main(void)
{
    void *module = module_open_with(RTLD_NOW | RTLD_DEEPBIND);
    void *(*make)(int, size_t) = module_symbol(module, "plugin_make");
    size_t (*take_back)(void *) = module_symbol(module, "plugin_take");
    for (int i = 0; i < FEW; i++) {
        fill(blocks[i] = make(i, BLOCK), BLOCK, i);
        EXPECT(malloc_usable_size(blocks[i]) >= BLOCK);
    }
    for (size_t i = 0; i < LEAK_BYTES / 4096; i++)
        fill(make((int)i, 4096), 4096, 0);
    for (int i = 0; i < FEW; i++) {
        void *block = realloc(blocks[i], MB);
        check(block, BLOCK, i);
        EXPECT(take_back(block) >= MB);
        free(make(i, BLOCK));
    }
    return verdict();
}
#endif
