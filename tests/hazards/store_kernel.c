/* The kernel writes the only pointers to fresh blocks into a long-lived table, during read(2).
 * The read must not fail with EFAULT, and the stores must not go unnoticed. */
#include "hazard.h"

static int ends[2];

static void store_by_read(void **to, void **from)
{
    ssize_t size = TABLE_RUN * sizeof *to;
    EXPECT(write(ends[1], from, size) == size);
    EXPECT(read(ends[0], to, size) == size);
}

int main(void)
{
    EXPECT(pipe(ends) == 0);
    table_churn(table_new(), store_by_read);
    return verdict();
}
