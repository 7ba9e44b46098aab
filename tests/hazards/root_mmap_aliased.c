/* The only pointers are in large shared mappings that earlier cycles have seen, on pages that were
 * never touched there: they were written through the file, or through a mapping that is gone. */
#include "hazard.h"

#include <sys/shm.h>

enum { SIZE = 96 * MB, UNCACHED_SIZE = 32 * MB, PLACE = 20 * MB, FIRST = PLACE / sizeof(slot) };

static OPAQUE void write_through_file(int file, slot *mapped)
{
    void *victims[FEW];
    for (int i = 0; i < FEW; i++)
        victims[i] = victim_new(BLOCK, (uintptr_t)&mapped[FIRST + i]);
    EXPECT(pwrite(file, victims, sizeof victims, PLACE) == sizeof victims);
    explicit_bzero(victims, sizeof victims);
}

static OPAQUE void write_through_alias(slot *alias, slot *mapped)
{
    EXPECT(alias != MAP_FAILED);
    for (int i = FIRST; i < FIRST + FEW; i++)
        alias[i] = victim_new(BLOCK, (uintptr_t)&mapped[i]);
    EXPECT(munmap((void *)alias, SIZE) == 0);
}

int main(void)
{
    int files[] = {scratch_file(SIZE), scratch_file(UNCACHED_SIZE), memfd_create("hazard", 0)};
    int segment = shmget(IPC_PRIVATE, SIZE, 0600);
    EXPECT(ftruncate(files[2], SIZE) == 0);
    slot *regions[] = {map(SIZE, MAP_SHARED, files[0]), map(UNCACHED_SIZE, MAP_SHARED, files[1]),
                       map(SIZE, MAP_SHARED, files[2]), map(SIZE, MAP_SHARED | MAP_ANONYMOUS, -1),
                       shmat(segment, NULL, 0)};
    EXPECT(shmctl(segment, IPC_RMID, NULL) == 0);
    warm_up(BLOCK);
    for (int i = 0; i < COUNT(files); i++)
        write_through_file(files[i], regions[i]);
    EXPECT(fsync(files[1]) == 0 && posix_fadvise(files[1], 0, 0, POSIX_FADV_DONTNEED) == 0);
    leak_hard(BLOCK);
    for (int i = 0; i < COUNT(files); i++)
        victims_check(regions[i] + FIRST, FEW);

    write_through_alias(mremap((void *)regions[3], 0, SIZE, MREMAP_MAYMOVE), regions[3]);
    write_through_alias(shmat(segment, NULL, 0), regions[4]);
    leak_hard(BLOCK);
    for (int i = COUNT(files); i < COUNT(regions); i++)
        victims_check(regions[i] + FIRST, FEW);
    return verdict();
}
