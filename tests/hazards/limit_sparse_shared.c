/* Victims lie here and there in sparse shared memory, while the process is root and after it has
 * dropped that. No hole may be filled. */
#include "hazard.h"

#include <sys/stat.h>

enum { PLACES = 40, USER = 65534 };

static const size_t sizes[] = {8 * MB, 48 * MB, 1024 * MB};

struct sparse {
    int file;
    size_t size;
    slot *slots;
};

static slot *place(const struct sparse *sparse, int index)
{
    return sparse->slots + sparse->size / PLACES / sizeof(slot) * index;
}

static void expect_unfilled(const struct sparse *sparse, int count)
{
    struct stat status;
    EXPECT(fstat(sparse->file, &status) == 0 && status.st_blocks * 512 <= count * 4096L);
    for (int i = 0; i < count; i++)
        victims_check(place(sparse, i), 1);
}

int main(void)
{
    struct sparse all[COUNT(sizes)];
    for (int i = 0; i < COUNT(all); i++) {
        int file = open("/dev/shm", O_TMPFILE | O_RDWR, 0600);
        if (file < 0)
            fail(SKIPPED, "/dev/shm is not available");
        EXPECT(ftruncate(file, (off_t)sizes[i]) == 0);
        all[i] = (struct sparse){file, sizes[i], map(sizes[i], MAP_SHARED, file)};
    }
    warm_up(BLOCK);
    for (int half = 1; half <= 2; half++) {
        for (int i = 0; i < COUNT(all); i++)
            for (int index = PLACES / 2 * (half - 1); index < PLACES / 2 * half; index++)
                victims_make(place(&all[i], index), 1);
        scrub();
        leak(BLOCK, LEAK_BYTES / 2);
        for (int i = 0; i < COUNT(all); i++)
            expect_unfilled(&all[i], PLACES / 2 * half);
        EXPECT(geteuid() != 0 || setuid(USER) == 0 || errno == EINVAL);
    }
    return verdict();
}
