/* A program written for Boehm's collector. */
#include <gc.h>

int main(void)
{
    GC_INIT();
    if (!GC_MALLOC(1))
        return 1;
    GC_gcollect();
    GC_dump();
    return 0;
}
