#include "scan/os/limit.h"

#include "base/range.h"
#include "tests/unit/inside.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A mock of /proc/self and of the cgroup mounts, in the current directory. */
static char root[] = "/tmp/genc-limit-XXXXXX";

static struct {
    bool limited;
    struct memory_limit memory;
    size_t cpus;
} found;

static void make_mock(void)
{
    ck_assert(mkdtemp(root) && chdir(root) == 0);
    ck_assert(mkdir("c g", 0700) == 0 && mkdir("c g/a", 0700) == 0 && mkdir("c g/a/b", 0700) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_mock(void)
{
    ck_assert_int_eq(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void look(void *unused)
{
    (void)unused;
    found.limited = limit_read_from(".", &found.memory);
    found.cpus = limit_cpus_from(".");
}

START_TEST(version_2_takes_the_tightest_ancestor)
{
    put("cgroup", "0::/a/b\n");
    put("mountinfo", "1 0 0:1 / / rw - ext4 /dev/a rw\n"
                     "2 1 0:2 / c\\040g rw shared:4 - cgroup2 cgroup2 rw\n");
    put("c g/a/b/memory.max", "max\n");
    put("c g/a/b/memory.high", "800\n");
    put("c g/a/b/memory.current", "100\n");
    put("c g/a/b/cpu.max", "max 100000\n");
    put("c g/a/memory.max", "1000\n");
    put("c g/a/memory.current", "900\n");
    put("c g/a/memory.stat", "anon 5\ninactive_file 30\nactive_file 20\n");
    put("c g/a/cpu.max", "250000 100000\n");
    while_running(look, NULL);
    ck_assert(found.limited);
    ck_assert_uint_eq(found.memory.limit_bytes, 800);
    ck_assert_uint_eq(found.memory.headroom_bytes, 150);
    ck_assert_uint_eq(found.cpus, 3);

    put("c g/a/b/memory.current", "2000\n");
    while_running(look, NULL);
    ck_assert_uint_eq(found.memory.headroom_bytes, 0);
}
END_TEST

/* As in a container: the mount's root is the container's own cgroup. */
START_TEST(version_1_wins_and_may_be_mounted_from_below)
{
    put("cgroup", "5:cpu,cpuacct:/box/a\n4:memory:/box/a\n0::/a/b\n");
    put("mountinfo", "2 1 0:2 / c\\040g rw - cgroup2 cgroup2 rw\n"
                     "3 1 0:3 /box c\\040g rw - cgroup cgroup rw,memory\n"
                     "4 1 0:3 /bo elsewhere rw - cgroup cgroup rw,memory\n"
                     "5 1 0:4 /box c\\040g rw - cgroup cgroup rw,cpu,cpuacct\n");
    put("c g/a/b/memory.max", "10\n");
    put("c g/a/memory.limit_in_bytes", "9223372036854771712\n");
    put("c g/a/cpu.cfs_quota_us", "-1\n");
    put("c g/memory.limit_in_bytes", "4000\n");
    put("c g/memory.usage_in_bytes", "3000\n");
    put("c g/memory.stat", "inactive_file 1\ntotal_inactive_file 500\ntotal_active_file 100\n");
    put("c g/cpu.cfs_quota_us", "50000\n");
    put("c g/cpu.cfs_period_us", "100000\n");
    while_running(look, NULL);
    ck_assert(found.limited);
    ck_assert_uint_eq(found.memory.limit_bytes, 4000);
    ck_assert_uint_eq(found.memory.headroom_bytes, 1600);
    ck_assert_uint_eq(found.cpus, 1);
}
END_TEST

START_TEST(missing_or_malformed_files_mean_no_limit)
{
    static const char *const mounts[] = {"", "nonsense\n", " - cgroup2 \n",
                                         "2 1 0:2 / c\\040g rw - cgroup2 cgroup2 rw"};
    put("cgroup", "junk\n0::/a\n");
    put("mountinfo", mounts[_i]);
    put("c g/a/memory.max", "\n");
    put("c g/a/cpu.max", "5\n");
    while_running(look, NULL);
    ck_assert(!found.limited);
    ck_assert_uint_eq(found.cpus, SIZE_MAX);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, make_mock, remove_mock);
    tcase_add_test(tests, version_2_takes_the_tightest_ancestor);
    tcase_add_test(tests, version_1_wins_and_may_be_mounted_from_below);
    tcase_add_loop_test(tests, missing_or_malformed_files_mean_no_limit, 0, 4);
}
