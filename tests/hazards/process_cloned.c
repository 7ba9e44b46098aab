/* The copy of the process that marks must not show, outlive what the program gives up, or be made
 * where that could do harm. Each case runs in a process of its own. */
/* env: GENC_CYCLES=cloned GENC_VERIFY=0 */
/* skip-modes: glibc verify untracked minor sliced cloned */
#include "surroundings.h"

#include <sched.h>
#include <sys/file.h>
#include <sys/shm.h>

#define CHAIN_BYTES (24 * MB)
#define SEARCH_BYTES (120 * MB)

static char **arguments;
static slot chain, globals[FEW];
static volatile sig_atomic_t signal_count;

/* Counts a zombie too. */
static bool has_copy(void)
{
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WCLONE) == 0;
}

static bool copy_is_running(void)
{
    siginfo_t info = {0};
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WCLONE) == 0 && !info.si_pid;
}

static bool leak_until(bool (*condition)(void))
{
    for (size_t done = 0; done < SEARCH_BYTES; done += BLOCK * FEW) {
        if (condition())
            return true;
        leak(BLOCK, BLOCK * FEW);
    }
    return false;
}

static bool has_no_copy(void)
{
    return !has_copy();
}

static void await_new_copy(void)
{
    EXPECT(leak_until(has_no_copy) && leak_until(copy_is_running));
}

/* It is the caller's only child. 0 if the kernel does not list them. */
static pid_t copy_id(void)
{
    char text[32] = {0};
    int fd = open("/proc/thread-self/children", O_RDONLY);
    EXPECT(fd < 0 || (read(fd, text, sizeof text - 1) > 0 && close(fd) == 0));
    return atoi(text);
}

static void count_signal(int number)
{
    (void)number;
    signal_count++;
}

static void expect_no_child(void)
{
    EXPECT(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
    EXPECT(waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG) == -1 && errno == ECHILD);
    EXPECT(signal_count == 0);
}

/* A list is slow to mark, so the copy lasts. */
static void prepare(void)
{
    signal(SIGCHLD, count_signal);
    victims_make(globals, FEW);
    for (size_t done = 0; done < CHAIN_BYTES; done += 32) {
        slot *node = malloc(24);
        *node = chain;
        chain = (void *)node;
    }
}

static void waits_find_nothing(void)
{
    await_new_copy();
    expect_no_child();
    await_new_copy();
    expect_no_child();
}

static void nothing_stays_open(void)
{
    int ends[2];
    char path[64];
    struct shmid_ds segment;
    int file = scratch_file(MB);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    int other = open(path, O_RDWR);
    int id = shmget(IPC_PRIVATE, MB, 0600);
    void *attached = shmat(id, NULL, 0);
    EXPECT(shmctl(id, IPC_RMID, NULL) == 0);
    void *shared = map(MB, MAP_SHARED, file);
    void *private = map(MB, MAP_PRIVATE, file);
    EXPECT(pipe2(ends, O_NONBLOCK) == 0 && flock(file, LOCK_EX) == 0);
    await_new_copy();
    EXPECT(close(ends[1]) == 0 && read(ends[0], path, 1) == 0);
    EXPECT(munmap(shared, MB) == 0 && munmap(private, MB) == 0 && close(file) == 0);
    EXPECT(flock(other, LOCK_EX | LOCK_NB) == 0);
    EXPECT(shmctl(id, IPC_STAT, &segment) == 0 && segment.shm_nattch == 1 && !shmdt(attached));
}

static void privileges_are_not_kept(void)
{
    await_new_copy();
    EXPECT(setgid(getgid()) == 0 && !has_copy());
    await_new_copy();
    EXPECT(syscall(SYS_setuid, getuid()) == 0 && !has_copy());
    await_new_copy();
    filter_install((int[]){SYS_kill, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    EXPECT(!leak_until(has_copy));
}

static void exec_leaves_no_child(void)
{
    await_new_copy();
    execl(arguments[0], arguments[0], "childless", (char *)NULL);
    fail(BEHAVIOUR, "exec failed");
}

static void a_fork_goes_on_alone(void)
{
    int status;
    await_new_copy();
    pid_t child = fork();
    await_new_copy();
    await_new_copy();
    EXPECT(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}

static void a_killed_copy_is_made_up_for(void)
{
    await_new_copy();
    pid_t id = copy_id();
    EXPECT(!id || kill(id, SIGKILL) == 0);
    await_new_copy();
    expect_no_child();
}

static void *start_a_copy(void *unused)
{
    await_new_copy();
    return unused;
}

static void the_thread_may_end(void)
{
    join(start(start_a_copy, NULL));
    await_new_copy();
    expect_no_child();
}

/* Orphans come to this process. After an exit there is none; after a crash, one that gives up. */
static void it_ends_with_the_process(void)
{
    EXPECT(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && leak_until(has_no_copy));
    bool has_given_up = false;
    for (int attempt = 0; attempt < 10 && !has_given_up; attempt++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            await_new_copy();
            if (attempt > 0)
                raise(SIGKILL);
            exit(0);
        }
        EXPECT(waitpid(child, &status, 0) == child && status == (attempt ? SIGKILL : 0));
        bool has_orphan = waitpid(-1, &status, __WALL) > 0;
        EXPECT(has_orphan == (attempt > 0));
        has_given_up = has_orphan && WIFEXITED(status) && WEXITSTATUS(status) == 1;
    }
    EXPECT(has_given_up);
}

static ssize_t leak_while_flushing(void *unused, const char *text, size_t bytes)
{
    (void)unused;
    (void)text;
    EXPECT(!leak_until(has_copy));
    return (ssize_t)bytes;
}

static void none_starts_during_an_exit(void)
{
    join(start(start_a_copy, NULL));
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = leak_while_flushing});
    EXPECT(stream && fputc('x', stream) == 'x');
    exit(0);
}

/* A copy would dump core at once, and be reaped before the program could see it. */
static void *expect_no_copy(void *unused)
{
    struct rusage before = {0}, after = {0};
    EXPECT(getrusage(RUSAGE_CHILDREN, &before) == 0 && !leak_until(has_copy));
    EXPECT(getrusage(RUSAGE_CHILDREN, &after) == 0 && memcmp(&before, &after, sizeof after) == 0);
    return unused;
}

static void a_stack_may_be_kept_from_forks(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    void *stack = map_private(MB);
    EXPECT(leak_until(has_no_copy) && madvise(stack, MB, MADV_DONTFORK) == 0);
    EXPECT(!pthread_attr_init(&attributes) && !pthread_attr_setstack(&attributes, stack, MB));
    EXPECT(pthread_create(&thread, &attributes, expect_no_copy, NULL) == 0);
    join(thread);
}

/* Not through libc, so that genc does not hear of it. */
static void advise_unseen(void *start, size_t bytes, long advice)
{
    long result = SYS_madvise;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(start), "S"(bytes), "d"(advice)
                     : "rcx", "r11", "memory");
    EXPECT(result == 0);
}

static void keep_from_forks(slot *slots, long advice)
{
    advise_unseen((void *)slots, MB, advice);
    warm_up(BLOCK);
    victims_make(slots, FEW);
    scrub();
    leak(BLOCK, SEARCH_BYTES);
    victims_check(slots, FEW);
    advise_unseen((void *)slots, MB, advice == MADV_DONTFORK ? MADV_DOFORK : MADV_KEEPONFORK);
}

static void what_forks_lack_is_scanned(void)
{
    chain = NULL;
    keep_from_forks(map_private(MB), MADV_DONTFORK);
    keep_from_forks(map_private(MB), MADV_WIPEONFORK);
    keep_from_forks(aligned_alloc(MB, MB), MADV_DONTFORK);
    keep_from_forks(aligned_alloc(MB, MB), MADV_WIPEONFORK);
}

static void the_last_processes_are_the_programs(void)
{
    EXPECT(leak_until(has_no_copy) && setrlimit(RLIMIT_NPROC, &(struct rlimit){8, 8}) == 0);
    EXPECT(!leak_until(has_copy));
}

static void a_new_namespace_is_left_empty(void)
{
    if (unshare(CLONE_NEWPID) == 0 || unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0)
        EXPECT(!leak_until(has_copy));
}

static void a_filter_may_kill_for_clone(void)
{
    filter_install((int[]){SYS_clone, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    unsetenv("container");
    execl(arguments[0], arguments[0], "uncopied", (char *)NULL);
    fail(BEHAVIOUR, "exec failed");
}

static void a_filter_that_allowed_a_fork_is_trusted(void)
{
    filter_install((int[]){FILTER_UNUSUAL_CALLS, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    execl(arguments[0], arguments[0], "forks", (char *)NULL);
    fail(BEHAVIOUR, "exec failed");
}

static void run_apart(void (*body)(void))
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        prepare();
        body();
        victims_check(globals, FEW);
        _exit(victims_damaged ? CORRUPT : 0);
    }
    EXPECT(waitpid(child, &status, 0) == child);
    if (status)
        fail(WIFEXITED(status) ? WEXITSTATUS(status) : BEHAVIOUR, "a case ended with %#x", status);
}

int main(int argc, char **argv)
{
    static void (*const cases[])(void) = {
        waits_find_nothing,
        nothing_stays_open,
        privileges_are_not_kept,
        exec_leaves_no_child,
        a_fork_goes_on_alone,
        a_killed_copy_is_made_up_for,
        the_thread_may_end,
        it_ends_with_the_process,
        none_starts_during_an_exit,
        a_stack_may_be_kept_from_forks,
        what_forks_lack_is_scanned,
        the_last_processes_are_the_programs,
        a_new_namespace_is_left_empty,
        a_filter_may_kill_for_clone,
        a_filter_that_allowed_a_fork_is_trusted,
    };
    arguments = argv;
    if (argc > 1) {
        EXPECT(!has_copy());
        if (strcmp(argv[1], "forks") == 0)
            run_apart(waits_find_nothing);
        if (strcmp(argv[1], "uncopied") == 0)
            EXPECT(!leak_until(has_copy));
        return 0;
    }
    for (int i = 0; i < COUNT(cases); i++)
        run_apart(cases[i]);
    return verdict();
}
