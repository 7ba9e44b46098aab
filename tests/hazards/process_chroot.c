/* The program chroots into an empty directory, losing /proc, and then makes a new thread and a
 * new mapping. Victims must survive; memory need not stay bounded. */
#include "surroundings.h"
#include <sched.h>

static void enter_empty_root(void)
{
    char name[] = "hazard-XXXXXX";
    EXPECT(mkdtemp(name));
    int directory = open(name, O_RDONLY | O_DIRECTORY);
    EXPECT(rmdir(name) == 0 && fchdir(directory) == 0 && close(directory) == 0);
    if (chroot(".") != 0 && (unshare(CLONE_NEWUSER) != 0 || chroot(".") != 0))
        fail(SKIPPED, "chroot is not permitted");
    EXPECT(access("/proc/self", F_OK) == -1);
}

int main(void)
{
    struct table *table = table_new();
    enter_empty_root();
    slot *region = map_private(MB);
    victims_make(region, VICTIMS);
    churn_beside_holder(table);
    victims_check(region, VICTIMS);
    return verdict_within(0);
}
