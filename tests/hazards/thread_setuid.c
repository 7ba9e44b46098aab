/* setuid-family calls, which glibc broadcasts to every thread by signal, race with a leaking
 * thread. Privileges are then dropped for good, which locks parts of /proc/self. */
#include "hazard.h"
#include <sys/prctl.h>
#include <sys/syscall.h>

static uid_t target;

static void *witness(void *unused)
{
    holder(NULL);
    EXPECT(syscall(SYS_geteuid) == (long)target);
    return unused;
}

int main(void)
{
    uid_t original = geteuid();
    target = original == 0 && seteuid(65534) == 0 ? 65534 : original;
    struct table *table = table_new();
    pthread_t witnessing = start(witness, NULL), thread = start(leaker, NULL);
    do {
        EXPECT(seteuid(original) == 0 && setgid(getgid()) == 0 && seteuid(target) == 0);
    } while (leaking());
    join(thread);

    EXPECT(seteuid(original) == 0 && setuid(target) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0);
    table_churn(table, store_plainly);
    give(&released, 1);
    join(witnessing);
    return verdict();
}
