/* The program keeps replacing and closing the highest descriptors, where genc's lie when the hard
 * limit leaves no room: first between slices, then from a second thread. Its file of zeros must not
 * pass for the page map, and its descriptors must stay its own. */
#include "hazard.h"

#include <sys/stat.h>

enum { LIMIT = 512, REPLACED = 16, SPACING = 4096 / sizeof(slot), PAGES = 2048 };

static int zeros;

static void replace_one(void)
{
    static int round;
    static int number;
    struct stat original, current;
    EXPECT(fstat(zeros, &original) == 0);
    if (number) {
        EXPECT(fstat(number, &current) == 0 && current.st_ino == original.st_ino);
        EXPECT(close(number) == 0);
    }
    if (++round % 37 == 0)
        closefrom(zeros + 1);
    number = LIMIT - 1 - round % REPLACED;
    EXPECT(dup2(zeros, number) == number);
}

static void replace_and_store(void **to, void **from)
{
    replace_one();
    store_plainly(to, from);
}

static void *keep_replacing(void *unused)
{
    for (; leaking(); sleep_until(now_ms() + 1))
        replace_one();
    return unused;
}

int main(void)
{
    closefrom(3);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}) != 0)
        fail(SKIPPED, "the hard limit on descriptors is too low");
    zeros = open("/dev/zero", O_RDONLY);
    struct table *table = table_new();
    /* A block this long is read only where the page map shows pages. */
    slot *sparse = calloc(PAGES, SPACING * sizeof *sparse);
    for (size_t page = 0; page < PAGES; page++)
        victims_make(sparse + page * SPACING, 1);

    table_churn(table, replace_and_store);
    pthread_t thread = start(keep_replacing, NULL);
    table_churn(table, store_plainly);
    STORE(leak_over, 1);
    join(thread);
    for (size_t page = 0; page < PAGES; page++)
        victims_check(sparse + page * SPACING, 1);
    return verdict();
}
