/* A log file that is held in reserve, and then grows too large. */
#include "tests/faults/scenes/scene.h"

#include <sys/fsuid.h>
#include <sys/stat.h>

enum { USER = 65534, LIMIT = 512, LARGEST = 64 * MB };

static void limit(int resource, rlim_t most)
{
    struct rlimit found;
    EXPECT(getrlimit(resource, &found) == 0);
    found.rlim_cur = most;
    EXPECT(setrlimit(resource, &found) == 0);
}

int main(void)
{
    (void)signal(SIGXFSZ, SIG_IGN); /* Taking it back may fail. */
    limit(RLIMIT_NOFILE, LIMIT);
    mkdir("logs", 0700);
    unlink("logs/log");
    EXPECT(chmod("logs", 0770) == 0);
    setfsuid(USER);
    setfsuid(getuid());
    int log = open("logs/log", O_WRONLY | O_CREAT, 0600);
    EXPECT(log >= 0 && ftruncate(log, LARGEST) == 0);
    limit(RLIMIT_FSIZE, LARGEST);
    genc_collect();
    closefrom(STDERR_FILENO + 1);
    return verdict_within(0);
}
