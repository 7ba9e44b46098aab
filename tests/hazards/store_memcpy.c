/* A long-lived table receives the only pointers to fresh blocks through libc's memcpy. */
#include "hazard.h"

static void store_by_memcpy(void **to, void **from)
{
    volatile size_t size = TABLE_RUN * sizeof *to; /* unknown size: a real call */
    memcpy(to, from, size);
}

int main(void)
{
    table_churn(table_new(), store_by_memcpy);
    return verdict();
}
