/* While it is collected, the program finds no descriptor but its own, by trying numbers or by
 * listing them. The hard limit leaves genc no room beyond the program's numbers. */
/* env: GENC_LOG=/dev/null */
#include "hazard.h"

#include <dirent.h>
#include <poll.h>
#include <sys/stat.h>

enum { LIMIT = 400, STANDARD = 3 };

/* fstat, for a program that was built before glibc 2.33. */
int old_fstat(int version, int fd, struct stat *status);
int old_fstat64(int version, int fd, struct stat *status);
__asm__(".symver old_fstat, __fxstat@GLIBC_2.2.5; .symver old_fstat64, __fxstat64@GLIBC_2.2.5");

static void expect_none_usable(void)
{
    for (int fd = STANDARD; fd < LIMIT; fd++) {
        EXPECT(fcntl(fd, F_GETFD) == -1 && errno == EBADF);
        EXPECT(fcntl64(fd, F_GETFL) == -1 && errno == EBADF);
        EXPECT(fstat(fd, &(struct stat){0}) == -1 && errno == EBADF);
        EXPECT(fstat64(fd, &(struct stat64){0}) == -1 && errno == EBADF);
        EXPECT(old_fstat(1, fd, &(struct stat){0}) == -1 && errno == EBADF);
        EXPECT(old_fstat64(1, fd, &(struct stat){0}) == -1 && errno == EBADF);
    }
    EXPECT(old_fstat(1, STDERR_FILENO, &(struct stat){0}) == 0);
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;
    int count64 = 0;
    EXPECT(folder);
    for (struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    rewinddir(folder);
    for (struct dirent64 *entry; (entry = readdir64(folder));)
        count64 += entry->d_name[0] != '.';
    EXPECT(closedir(folder) == 0 && count == count64);
    return count;
}

static void expect_listed(int count)
{
    const char *paths[] = {"/proc/self/fd", "/proc/thread-self/fd", "/proc/self/fdinfo"};
    for (int i = 0; i < COUNT(paths); i++)
        EXPECT(count_entries(paths[i]) == count + 1); /* with the folder itself */
}

/* Without write tracking there is nothing to hide, even from a call that genc does not wrap. */
static void expect_none_open(void)
{
    struct pollfd all[LIMIT - STANDARD];
    for (int i = 0; i < COUNT(all); i++)
        all[i] = (struct pollfd){.fd = STANDARD + i};
    EXPECT(poll(all, COUNT(all), 0) == COUNT(all));
}

static void *churn(void *table)
{
    table_churn(table, store_plainly);
    STORE(leak_over, 1);
    return NULL;
}

/* Nothing of the program's is hidden, whatever its number or name. */
static void expect_own_seen(void)
{
    char name[32];
    EXPECT(mkdir("fd", 0700) == 0);
    for (int fd = STANDARD; fd < LIMIT; fd++) {
        snprintf(name, sizeof name, "fd/%d", fd);
        EXPECT(symlink("nowhere", name) == 0);
    }
    EXPECT(count_entries("fd") == LIMIT - STANDARD);

    int root = open("/", O_PATH);
    for (int fd = root + 2; fd < LIMIT; fd++)
        EXPECT(dup2(root, fd) == fd && fstat(fd, &(struct stat){0}) == 0);
    expect_listed(LIMIT - 1);
    for (int fd = root + 2; fd < LIMIT; fd++)
        EXPECT(fcntl(fd, F_GETFD) == 0 && close(dup(fd)) == 0 && close(fd) == 0);
}

int main(void)
{
    closefrom(STANDARD);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}) != 0)
        fail(SKIPPED, "the hard limit on descriptors is too low");
    const char *tracker = getenv("GENC_TRACKER");
    warm_up(BLOCK);
    if (!tracker || strcmp(tracker, "always") != 0)
        expect_none_open();

    pthread_t thread = start(churn, table_new());
    while (leaking()) {
        expect_listed(STANDARD);
        expect_none_usable();
    }
    join(thread);
    for (int fd = STANDARD; fd < LIMIT; fd++) {
        EXPECT(dup(fd) == -1 && errno == EBADF);
        EXPECT(close(fd) == -1 && errno == EBADF);
    }
    expect_own_seen();
    return verdict();
}
