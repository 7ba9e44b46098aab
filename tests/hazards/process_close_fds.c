/* Like a daemon, the program closes every descriptor after collection began and reuses the
 * numbers. Nothing else may read, write or close the new descriptors. */
#include "hazard.h"
#include <sys/stat.h>

int main(void)
{
    struct rlimit limit;
    struct stat original, current;
    struct table *table = table_new();
    EXPECT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    int end = limit.rlim_cur > 2048 ? 1024 : (int)limit.rlim_cur / 2;

    closefrom(3);
    EXPECT(scratch_file(MB) == 3 && fstat(3, &original) == 0);
    for (int fd = 4; fd < end; fd++)
        EXPECT(dup2(3, fd) == fd);

    table_churn(table, store_plainly);

    for (int fd = 3; fd < end; fd++)
        EXPECT(fstat(fd, &current) == 0 && current.st_ino == original.st_ino);
    EXPECT(lseek(3, 0, SEEK_CUR) == 0 && current.st_blocks == original.st_blocks);
    return verdict();
}
