/* Touches memory and ends, so that the next program gets pages that a hypervisor has not taken
 * back.
 *
 *     mib    how much
 */
#include "workload.h"

#include <sys/mman.h>

uint64_t workload_run(void)
{
    size_t bytes = scaled(parameter("mib", 1) * MIB);
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        fail("out of memory");
    madvise(memory, bytes, MADV_HUGEPAGE);
    for (size_t offset = 0; offset < bytes; offset += 4 * KIB)
        memory[offset] = 1;
    return bytes;
}
