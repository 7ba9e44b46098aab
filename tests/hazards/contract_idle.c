/* Memory goes back to the kernel while the program waits or barely works, and stays back, and the
 * program notices nothing. Each case is a process of its own, and they wait together. */
/* skip-modes: glibc verify untracked */
#include "resident.h"
#include "surroundings.h"

#include <poll.h>
#include <sched.h>
#include <sys/time.h>

enum { BURST_MB = 48, BLOCKS = BURST_MB * MB / BLOCK, KEEP_ONE_IN = 400, THREADS = 24 };
enum { WAIT_MS = 3500, SLACK_MB = 8 };

static slot blocks[BLOCKS];
static long base_mb;

/* The second burst teaches the heap to keep the memory. */
static void burst_twice(void)
{
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < BLOCKS; i++)
            blocks[i] = block_new(BLOCK, i);
        for (int i = 0; i < BLOCKS; i++)
            free(blocks[i]);
    }
    EXPECT(resident_mb() > base_mb + BURST_MB / 2);
}

static void expect_memory_back(void)
{
    long waited_ms = 0;
    for (; resident_mb() > base_mb + SLACK_MB && waited_ms < 20000; waited_ms += 100)
        usleep(100000);
    EXPECT(resident_mb() <= base_mb + SLACK_MB);
}

static long wake_count(void)
{
    struct rusage usage;
    EXPECT(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_nvcsw;
}

static void waits_undisturbed(void)
{
    sigset_t all, pending;
    sigfillset(&all);
    EXPECT(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    alarm(1000);
    burst_twice();
    long began_ms = now_ms();
    EXPECT(poll(NULL, 0, WAIT_MS) == 0 && now_ms() - began_ms >= WAIT_MS);
    expect_memory_back();
    EXPECT(alarm(0) > 900 && sigpending(&pending) == 0 && sigisemptyset(&pending));
    long before = wake_count();
    EXPECT(poll(NULL, 0, 2500) == 0 && wake_count() - before <= 1);
}

/* khugepaged would fill the holes of a mapping that asks for huge pages. */
static void expect_no_holes_in_huge_mappings(void)
{
    char line[256];
    long size_kb = 0, resident_kb = 0;
    FILE *file = fopen("/proc/self/smaps", "r");
    EXPECT(file);
    while (fgets(line, sizeof line, file)) {
        sscanf(line, "Size: %ld", &size_kb);
        sscanf(line, "Rss: %ld", &resident_kb);
        if (!strncmp(line, "VmFlags:", 8) && strstr(line, " hg"))
            EXPECT(size_kb - resident_kb < 2048);
    }
    fclose(file);
}

/* The padding makes the heap large enough for huge pages on any host. */
static void keep_a_few(void)
{
    slot padding = malloc(512 * MB);
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = block_new(BLOCK, i);
    free(padding);
    for (int i = 0; i < BLOCKS; i++)
        if (i % KEEP_ONE_IN)
            free(blocks[i]);
}

static void check_the_few(void)
{
    expect_no_holes_in_huge_mappings();
    for (int i = 0; i < BLOCKS; i += KEEP_ONE_IN)
        check(blocks[i], BLOCK, i);
}

static void sleeps_beside_survivors(void)
{
    keep_a_few();
    expect_memory_back();
    check_the_few();
}

/* Slow paths keep coming, so the timer never fires. */
static void works_a_little(void)
{
    burst_twice();
    keep_a_few();
    for (int i = 0; resident_mb() > base_mb + SLACK_MB; i++) {
        EXPECT(i < 1000);
        free(block_new(100000, 0));
        usleep(20000);
    }
    check_the_few();
}

static void *fill_cache(void *unused)
{
    for (int round = 0; round < 2; round++) {
        for (size_t size = 2048; size < 32768; size += size / 8) {
            for (int turn = 0; turn < 16; turn++) {
                void *some[4];
                for (int i = 0; i < 4; i++)
                    some[i] = block_new(size, i);
                for (int i = 0; i < 4; i++) {
                    check(some[i], size, i);
                    free(some[i]);
                }
            }
        }
        if (!round)
            park();
    }
    return unused;
}

static void has_idle_threads(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(fill_cache, NULL);
    take(&parked, THREADS);
    expect_memory_back();
    give(&released, THREADS);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
}

static void has_idle_threads_under_a_filter(void)
{
    filter_install((int[]){FILTER_UNUSUAL_CALLS, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    has_idle_threads();
}

static void has_no_timer(void)
{
    filter_install((int[]){SYS_timer_create, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    for (int round = 0; round < 2; round++)
        free(block_new(BURST_MB * MB, 0));
    EXPECT(resident_mb() < base_mb + 16 + SLACK_MB);
}

static void sleep_whole(void)
{
    EXPECT(poll(NULL, 0, WAIT_MS) == 0);
    expect_memory_back();
}

static void ignore_expiry(union sigval unused)
{
    (void)unused;
}

/* glibc takes over the signal when it starts the first thread, here one of its own. */
static void gets_a_thread_from_glibc(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = ignore_expiry};
    burst_twice();
    EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    sleep_whole();
}

static void waits_for_every_signal(void)
{
    sigset_t all;
    memset(&all, 0xff, sizeof all);
    EXPECT(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    burst_twice();
    EXPECT(sigtimedwait(&all, NULL, &(struct timespec){.tv_sec = 3}) == -1 && errno == EAGAIN);
    expect_memory_back();
}

/* A variable that was never set names the process's first timer. */
static void deletes_a_timer_it_never_made(void)
{
    burst_twice();
    timer_delete((timer_t){0});
    sleep_until(now_ms() + 1100);
    burst_twice();
    sleep_whole();
}

static void confines_itself_with_the_timer_set(void)
{
    burst_twice();
    filter_install((int[]){SYS_rt_sigreturn, SYS_madvise, -1}, SECCOMP_RET_KILL_PROCESS,
                   SECCOMP_RET_ALLOW);
    EXPECT(poll(NULL, 0, WAIT_MS) == 0);
}

static void run_together(void (*const *cases)(void), int count);

static void keeps_its_own_timer(void)
{
    timer_t timer;
    struct itimerspec left = {.it_value.tv_sec = 1000};
    EXPECT(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
    EXPECT(timer_settime(timer, 0, &left, NULL) == 0);
    burst_twice();
    EXPECT(timer_gettime(timer, &left) == 0 && left.it_value.tv_sec > 900);
}

static void starts_another_first_process(void)
{
    burst_twice();
    EXPECT(unshare(CLONE_NEWPID) == 0);
    run_together(&(void (*)(void)){keeps_its_own_timer}, 1);
}

/* Without namespaces, it takes the reuse of a process id. */
static void has_a_child_with_the_same_id(void)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0)
        run_together(&(void (*)(void)){starts_another_first_process}, 1);
    else
        keeps_its_own_timer();
}

static void forks_with_the_timer_set(void)
{
    burst_twice();
    run_together(&(void (*)(void)){sleeps_beside_survivors}, 1);
}

/* Not through a wrapper, and into a program that the signal would kill. */
static void execs_with_the_timer_set(void)
{
    burst_twice();
    long result = SYS_execve;
    const char *arguments[] = {"sleep", "3", NULL};
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"("/bin/sleep"), "S"(arguments), "d"(NULL)
                     : "rcx", "r11", "memory");
    EXPECT(false);
}

static void run_together(void (*const *cases)(void), int count)
{
    for (int i = 0; i < count; i++) {
        if (fork() == 0) {
            cases[i]();
            _exit(LOAD(victims_damaged) ? CORRUPT : 0);
        }
    }
    for (int status; wait(&status) > 0;)
        if (status)
            fail(WEXITSTATUS(status) ?: BEHAVIOUR, "a case ended with status %#x", status);
}

int main(void)
{
    void (*const cases[])(void) = {waits_undisturbed,
                                   sleeps_beside_survivors,
                                   works_a_little,
                                   has_idle_threads,
                                   forks_with_the_timer_set,
                                   has_idle_threads_under_a_filter,
                                   execs_with_the_timer_set,
                                   has_no_timer,
                                   gets_a_thread_from_glibc,
                                   waits_for_every_signal,
                                   deletes_a_timer_it_never_made,
                                   confines_itself_with_the_timer_set,
                                   has_a_child_with_the_same_id};
    base_mb = resident_mb();
    run_together(cases, COUNT(cases));
    return verdict();
}
