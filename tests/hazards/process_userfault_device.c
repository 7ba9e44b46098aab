/* Among many descriptors, the program gets a userfaultfd from its device, and never serves a fault.
 * Touching a missing page would hang, and the heap's pages must be free to be registered. */
#include "hazard.h"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

enum { PAGE = 4096, SIZE = 32 * PAGE, MANY = 200 };

int main(void)
{
    slot *regions[] = {map_private(SIZE), map(SIZE, MAP_SHARED | MAP_ANONYMOUS, -1),
                       aligned_alloc(PAGE, SIZE)};
    for (int i = 0; i < MANY; i++)
        EXPECT(dup(STDERR_FILENO) >= 0);
    table_new();
    int faults = ioctl(open("/dev/userfaultfd", O_RDWR), _IO(UFFDIO, 0), O_NONBLOCK);
    if (faults < 0 || ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) != 0)
        fail(SKIPPED, "/dev/userfaultfd is not available");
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
