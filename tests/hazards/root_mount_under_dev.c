/* The only pointers lie in an ordinary shared file whose file system is mounted under /dev. */
#include "hazard.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

int main(void)
{
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
        return SKIPPED;
    EXPECT(mount("none", "/dev", "tmpfs", 0, NULL) == 0 && mkdir("/dev/hugepages1G", 0700) == 0);
    EXPECT(mount("none", "/dev/hugepages1G", "tmpfs", 0, NULL) == 0);
    int fd = open("/dev/hugepages1G/pool", O_RDWR | O_CREAT, 0600);
    EXPECT(fd >= 0 && ftruncate(fd, 2 * MB) == 0);
    slot *slots = map(2 * MB, MAP_SHARED, fd);
    warm_up(BLOCK);
    victims_make(slots, VICTIMS);
    leak_hard(BLOCK);
    victims_check(slots, VICTIMS);
    return verdict();
}
