/* A cache that gives way under a heap limit. Each page is held by a soft reference, so the cache
 * needs no eviction policy: the pages used least recently go first, and allocation never fails. */
#include <genc.h>

#include <err.h>
#include <stdio.h>
#include <string.h>

enum { PAGE_COUNT = 4096, PAGE_SIZE = 64 * 1024, FAVOURITE = 0 };

static genc_ref *cache[PAGE_COUNT];
static int renders[PAGE_COUNT];

static const unsigned char *page_get(int number)
{
    unsigned char *page = cache[number] ? genc_ref_get(cache[number]) : NULL;
    if (page)
        return page;
    page = genc_malloc_atomic(PAGE_SIZE);
    if (!page || !(cache[number] = genc_soft_new(page, NULL)))
        err(1, "page %d", number);
    renders[number]++;
    return memset(page, number & 0xff, PAGE_SIZE);
}

int main(void)
{
    if (genc_option_set("GENC_MAX_HEAP", "32M") != 0)
        err(1, "GENC_MAX_HEAP");

    for (int number = 0; number < PAGE_COUNT; number++)
        if (page_get(number)[PAGE_SIZE - 1] != (number & 0xff) || page_get(FAVOURITE)[0] != 0)
            errx(1, "page %d is damaged", number);

    int cached = 0;
    for (int number = 0; number < PAGE_COUNT; number++)
        cached += genc_ref_get(cache[number]) != NULL;
    printf("256 MiB went through a 32 MiB heap, and %d pages are still cached\n", cached);
    printf("renders of the favourite page: %d\n", renders[FAVOURITE]);
    return 0;
}
