/* malloc_info, malloc_stats and mallopt describe and tune the heap that is in use. */
/* skip-modes: glibc verify untracked */
#include "resident.h"

#include <malloc.h>
#include <sys/prctl.h>

enum { SIZE_MB = 20 };

static size_t number_after(FILE *file, const char *label)
{
    char text[2048] = "";
    rewind(file);
    EXPECT(fread(text, 1, sizeof text - 1, file) > 0 && strstr(text, label));
    return strtoul(strstr(text, label) + strlen(label), NULL, 10);
}

int main(void)
{
    long base_mb = resident_mb();
    void *dense = block_new(SIZE_MB * MB, 1);
    slot sparse = calloc(SIZE_MB, MB);
    FILE *info = tmpfile(), *stats = tmpfile(), *error = stderr;
    EXPECT(info && stats && malloc_info(0, info) == 0 && malloc_info(1, info) == EINVAL);
    EXPECT(number_after(info, "<system type=\"current\" size=\"") >= 2 * MB * SIZE_MB);
    stderr = stats;
    malloc_stats();
    stderr = error;
    EXPECT(number_after(stats, "in use bytes     =") / MB == 2 * (size_t)SIZE_MB);
    size_t resident = number_after(stats, "resident bytes   =") / MB;
    EXPECT(resident >= SIZE_MB && (resident < SIZE_MB + 4 || prctl(PR_GET_SECCOMP)));
    free(sparse);

    EXPECT(mallopt(M_TRIM_THRESHOLD, -1) == 1);
    free(dense);
    EXPECT(resident_mb() >= base_mb + SIZE_MB - 1);
    EXPECT(mallopt(M_TRIM_THRESHOLD, 128 * 1024) == 1 && mallopt(M_ARENA_MAX, 1) == 1);
    EXPECT(malloc_trim(0) == 1 && resident_mb() < base_mb + 4);
    return verdict();
}
