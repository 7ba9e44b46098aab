/* Many descriptors under a low limit, genc's own among them, and mapped files. */
#include "tests/faults/scenes/scene.h"

#include <dirent.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/mount.h>
#include <sys/stat.h>

enum { LIMIT = 512, MANY = 80, STEPS = 20000 };

static slot global[FEW];
static genc_queue *queue;

/* Takes privileges. Leaves the process in a folder that is kept in memory. */
static void enter_memory_folder(void)
{
    mkdir("memory", 0700);
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
        mount("none", "memory", "tmpfs", 0, NULL) == 0)
        EXPECT(chdir("memory") == 0);
}

static void list_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder)) {
    }
    if (folder)
        closedir(folder);
    for (int number = LIMIT; number < LIMIT + FEW; number++)
        fcntl(number, F_GETFD);
}

/* The pages are written, dropped from the page tables and made read-only. */
static slot *hide_in(slot *shared)
{
    churn(shared, FEW);
    EXPECT(madvise((void *)shared, MB, MADV_DONTNEED) == 0 &&
           mprotect((void *)shared, MB, PROT_READ) == 0);
    return shared;
}

static void check_hidden(slot *shared)
{
    EXPECT(mprotect((void *)shared, MB, PROT_READ | PROT_WRITE) == 0);
    churn(shared, FEW);
}

static void use_queue_in_child(void)
{
    EXPECT(!genc_queue_poll(queue));
}

static void *await_reference(void *unused)
{
    genc_queue_wait(queue, 20);
    return unused;
}

static OPAQUE void lose_target(void)
{
    void *target = genc_malloc(BLOCK);
    global[0] = target ? genc_weak_new(target, queue) : NULL;
}

static void collect_beside(void)
{
    give(&parked, 1);
}

static void use_queue(void)
{
    int lower = dup(STDIN_FILENO);
    queue = genc_queue_new();
    if (!queue)
        return;
    genc_queue_fd(queue);
    close(lower);
    EXPECT(status_of(use_queue_in_child) == 0);
    genc_pause();
    lose_target();
    cue("genc_queue_wait", collect_beside);
    pthread_t thread = start_or_end(await_reference, NULL);
    take(&parked, 1);
    genc_resume();
    scrub();
    genc_collect();
    join(thread);
    global[0] = NULL;
}

int main(void)
{
    enter_memory_folder();
    struct rlimit limit;
    EXPECT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = LIMIT;
    EXPECT(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    EXPECT(epoll_create1(0) >= 0);
    int ends[2];
    EXPECT(pipe(ends) == 0);
    for (int i = 0; i < MANY; i++)
        EXPECT(dup(STDERR_FILENO) >= 0);
    slot *in_file = hide_in(map(MB, MAP_SHARED, scratch_file(MB)));
    slot *in_memory = hide_in(map(MB, MAP_SHARED | MAP_ANONYMOUS, -1));
    churn(global, STEPS);
    list_descriptors();
    use_queue();
    churn(global, STEPS);
    list_descriptors();
    check_hidden(in_file);
    check_hidden(in_memory);
    return verdict_within(0);
}
