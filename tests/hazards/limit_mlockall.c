/* All present and future memory is locked, so every mapping is resident at once. */
#include "hazard.h"

int main(void)
{
    void *trial = map_private(512 * MB);
    if (mlock2(trial, 512 * MB, MLOCK_ONFAULT) != 0)
        fail(SKIPPED, "too little memory may be locked");
    EXPECT(munmap(trial, 512 * MB) == 0 && mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    table_churn(table_new(), store_plainly);
    return verdict();
}
