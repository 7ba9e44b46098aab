/* The program has a userfaultfd on a mapping and on a malloc block, and never serves a fault.
 * Touching a missing page would hang. The only pointers are on the pages that are there. */
#include "hazard.h"
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

enum { PAGE = 4096, SIZE = 32 * PAGE, USER_MODE_ONLY = 1 };

int main(void)
{
    slot *regions[] = {map_private(SIZE), map(SIZE, MAP_SHARED | MAP_ANONYMOUS, -1),
                       aligned_alloc(PAGE, SIZE)};
    table_new();
    int faults = (int)syscall(SYS_userfaultfd, O_NONBLOCK | USER_MODE_ONLY);
    if (faults < 0 || ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) != 0)
        fail(SKIPPED, "userfaultfd is not available");
    for (int i = 0; i < COUNT(regions); i++) {
        struct uffdio_register request = {.range = {(uintptr_t)regions[i], SIZE},
                                          .mode = UFFDIO_REGISTER_MODE_MISSING};
        EXPECT(madvise((void *)regions[i], SIZE, MADV_DONTNEED) == 0);
        victims_make(regions[i], FEW);
        EXPECT(ioctl(faults, UFFDIO_REGISTER, &request) == 0);
    }
    leak_hard(BLOCK);
    for (int i = 0; i < COUNT(regions); i++)
        victims_check(regions[i], FEW);
    return verdict();
}
