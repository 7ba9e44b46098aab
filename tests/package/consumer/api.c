/* A user of the installed header: weak references to dead blocks clear, and one to a live block
 * does not. */
#include <genc.h>

#include <stdio.h>

enum { COUNT = 1000, STALE_POINTERS = 10 };

static genc_ref *refs[COUNT];
static void *volatile kept;

int main(void)
{
    for (int i = 0; i < COUNT; i++) {
        kept = genc_malloc(64);
        refs[i] = genc_weak_new(kept, NULL);
    }
    genc_collect();
    int left = 0;
    for (int i = 0; i < COUNT; i++)
        left += genc_ref_get(refs[i]) != NULL;
    printf("%d of %d blocks are left\n", left, COUNT);
    return left > STALE_POINTERS || genc_ref_get(refs[COUNT - 1]) != kept;
}
