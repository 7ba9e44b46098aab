/* Loses 256 MiB from one site and 64 MiB from another. */
#include "subject.h"

static SEPARATE void lose_most(void)
{
    escape(malloc(1024));
}

static SEPARATE void lose_some(void)
{
    escape(malloc(256));
}

int main(void)
{
    for (int i = 0; i < 256 * 1024; i++) {
        lose_most();
        lose_some();
    }
    return 0;
}
