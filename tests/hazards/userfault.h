/* The program has a userfaultfd on mappings and on a malloc block, and never serves a fault.
 * Touching a missing page would hang. The only pointers are on the pages that are there. */
#pragma once

#include "hazard.h"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

static inline int leak_beside_userfault(int (*open_userfault)(void))
{
    enum { PAGE = 4096, SIZE = 32 * PAGE };
    slot *regions[] = {map_private(SIZE), map(SIZE, MAP_SHARED | MAP_ANONYMOUS, -1),
                       aligned_alloc(PAGE, SIZE)};
    table_new();
    int faults = open_userfault();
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
