/* Programs with known leaks. The first argument names the scene, and the second how it ends. */
#include "../hazards/filter.h"
#include "scene.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct node {
    struct node *next;
    char *payload;
};

static __attribute__((noinline)) struct node *make_list(int count, struct node *tail)
{
    while (count--) {
        struct node *node = make(sizeof *node);
        *node = (struct node){tail, NULL};
        tail = node;
    }
    return tail;
}

SCENE lose_one(void)
{
    make(100);
    USE(0);
}

SCENE lose_list(void)
{
    USE(make_list(10, NULL));
    USE(0);
}

/* The list's head has the highest address, and the ring's entry the lowest. */
SCENE lose_ring_behind_entry(void)
{
    struct node *entry = make_list(1, NULL);
    struct node *last = make_list(1, NULL);
    last->next = make_list(4, last);
    entry->next = last;
    USE(entry);
}

SCENE lose_ring(void)
{
    struct node *last = make_list(1, NULL);
    last->next = make_list(2, last);
    USE(last);
}

SCENE lose_each_kind(void)
{
    void *aligned;
    USE(calloc(3, 7));
    USE(realloc(make(5), 1000));
    USE(aligned_alloc(256, 512));
    REQUIRE(posix_memalign(&aligned, 4096, 10) == 0);
    USE(strdup(arguments[1]));
    USE(make(0));
    USE(make(3 << 20));
    USE(realloc(make(1 << 20), 5 << 20));
    aligned = NULL;
    USE(&aligned);
}

static void *volatile kept[8];

/* A freed block's pointers must not come back to life with its slot. */
SCENE lose_behind_reuse(void)
{
    static const size_t sizes[] = {16, 40, 200, 5000, 100000, 1 << 20};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        void **holder = make(sizes[i]);
        holder[sizes[i] / sizeof *holder - 1] = make(1);
        USE(holder);
        free(holder);
        kept[i] = malloc(sizes[i]);
    }
    void **shrunk = make(64);
    shrunk[7] = make(1);
    USE(shrunk);
    kept[6] = realloc(realloc(shrunk, 50), 64);
}

SCENE keep_past_the_end(void)
{
    kept[7] = (char *)make(24) + 24;
}

SCENE shapes(void)
{
    lose_one();
    lose_list();
    lose_ring();
    lose_ring_behind_entry();
    lose_each_kind();
    lose_behind_reuse();
    keep_past_the_end();
}

static struct node *cache;
static __thread void *thread_own;
static void *freed_late;
static pthread_barrier_t barrier;

SCENE fill_payloads(void)
{
    for (struct node *node = cache; node; node = node->next)
        node->payload = make(1000);
}

SCENE keep_in_frame(void)
{
    void *volatile local = make(77);
    pthread_barrier_wait(&barrier);
    for (;;)
        pause();
    USE(local);
}

static void *run_scene(void *scene)
{
    ((void (*)(void))scene)();
    USE(0);
    return NULL;
}

static pthread_t start(void (*scene)(void))
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run_scene, (void *)scene) == 0);
    return thread;
}

SCENE keep_in_tls(void)
{
    thread_own = make(33);
    USE(&thread_own);
}

SCENE clean(void)
{
    cache = make_list(100, NULL);
    fill_payloads();
    keep_in_tls();
    kept[0] = (char *)make(50) + 49;
    void **roomy = kept[1] = make(17);
    roomy[malloc_usable_size(roomy) / sizeof *roomy - 1] = make(1);
    setenv("SUBJECT", "clean", 1);
    pthread_barrier_init(&barrier, NULL, 2);
    start(keep_in_frame);
    pthread_barrier_wait(&barrier);
}

SCENE late(void)
{
    freed_late = make(10);
}

__attribute__((destructor)) static void drop_late(void)
{
    freed_late = NULL;
    USE(&freed_late);
}

SCENE lose_in_frame(void)
{
    void *volatile local = make(100);
    USE(local);
}

SCENE lose_in_tls(void)
{
    thread_own = make(34);
    USE(&thread_own);
}

static void await_end(pthread_t thread)
{
    clockid_t clock;
    while (pthread_getcpuclockid(thread, &clock) == 0)
        usleep(1000);
}

SCENE threads(void)
{
    pthread_t unjoined = start(keep_in_tls);
    pthread_t detached = start(lose_in_tls);
    pthread_t joined = start(lose_in_tls);
    for (int i = 0; i < 20; i++) {
        pthread_t pair[] = {start(lose_in_frame), start(lose_in_frame)};
        pthread_join(pair[0], NULL);
        pthread_join(pair[1], NULL);
    }
    await_end(unjoined);
    await_end(detached);
    pthread_detach(detached);
    pthread_join(joined, NULL);
}

static void *trade(void *argument)
{
    void *result = make(44);
    USE(argument);
    return result;
}

/* The last thread has yet to be joined, so it keeps its two blocks. */
SCENE thread_values(void)
{
    pthread_t each[3];
    for (int i = 0; i < 3; i++)
        REQUIRE(pthread_create(&each[i], NULL, trade, make(33)) == 0);
    for (int i = 0; i < 3; i++)
        await_end(each[i]);
    pthread_join(each[0], NULL);
    pthread_detach(each[1]);
}

SCENE daemonise(void)
{
    lose_one();
    REQUIRE(daemon(1, 1) == 0);
    lose_list();
}

/* Leaves the pointer where the red zone will be, and in a vector register. */
SCENE lose_in_scratch(void)
{
    void *volatile local = make(100);
    __asm__ volatile("movq %0, %%xmm9" : : "r"(local) : "xmm9");
}

SCENE scratch(void)
{
    pid_t self = getpid();
    kill(self, 0); /* so that the loader has no more to do */
    lose_in_scratch();
    kill(self, SIGTERM);
    USE(0);
}

SCENE family(void)
{
    lose_one();
    if (fork() == 0) {
        lose_list();
        exit(0);
    }
    if (vfork() == 0) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        _exit(0);
    while (wait(NULL) > 0) {
    }
}

SCENE plugins(void)
{
    for (int i = 0; i < 6; i++) {
        void *plugin = dlopen(arguments[3 + i % 2], RTLD_NOW);
        REQUIRE(plugin);
        ((void (*)(void))dlsym(plugin, "plugin_run"))();
        dlclose(plugin);
    }
    REQUIRE(chdir("/") == 0);
}

SCENE checked_plugins(void)
{
    long (*check)(void) = (long (*)(void))dlsym(RTLD_DEFAULT, "genc_leaks_check");
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen(arguments[3 + i], RTLD_NOW);
        REQUIRE(plugin);
        ((void (*)(void))dlsym(plugin, "plugin_run"))();
        REQUIRE(check() >= 0);
        dlclose(plugin);
    }
}

SCENE free_badly(void *pointer)
{
    free(pointer);
    USE(0);
}

SCENE bad_frees(void)
{
    char *block = make(100);
    for (volatile int i = 0; i < 3; i++)
        free_badly(block + 8);
    free_badly(block);
    free_badly(block);
    free_badly(&barrier);
}

SCENE api(void)
{
    long (*check)(void) = (long (*)(void))dlsym(RTLD_DEFAULT, "genc_leaks_check");
    int (*ignore)(const void *) = (int (*)(const void *))dlsym(RTLD_DEFAULT, "genc_leaks_ignore");
    REQUIRE(check() == 0);
    REQUIRE(ignore(make_list(5, NULL)) == 0);
    REQUIRE(ignore(&barrier) == -1 && errno == EINVAL);
    void *block = make(100);
    REQUIRE(ignore(block) == 0);
    free(block);
    block = NULL;
    for (int i = 0; i < 10; i++)
        lose_one();
    /* Without recording, the stack is not scrubbed of the last few. */
    long lost = check();
    REQUIRE(lost <= 10 && lost >= (getenv("GENC_SNAPSHOT_DIR") ? 9 : 7));
}

static void on_signal(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

SCENE dispositions(void)
{
    struct sigaction action;
    REQUIRE(sigaction(SIGTERM, NULL, &action) == 0);
    REQUIRE(action.sa_handler == SIG_DFL && action.sa_flags == 0);
    REQUIRE(sigisemptyset(&(sigset_t){{action.sa_mask.__val[0]}}));
    REQUIRE(signal(SIGTERM, SIG_IGN) == SIG_DFL);
    raise(SIGTERM);
    REQUIRE(signal(SIGTERM, on_signal) == SIG_IGN);
    lose_one();
}

SCENE forbid_handlers(void)
{
    const struct sock_fprog *filter =
        filter_of((int[]){SYS_rt_sigreturn, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) == 0);
}

/* Idles with the only calls that are left. */
SCENE strict(void)
{
    char byte;
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    REQUIRE(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 0);
    syscall(SYS_exit, 7);
}

SCENE churn(void)
{
    for (unsigned i = 0;; i++)
        free(make(i % 7 ? i % 5000 : 400000));
}

SCENE busy(void)
{
    lose_list();
    start(churn);
    start(churn);
}

SCENE use_briefly(void)
{
    free(make(40));
    USE(0);
}

SCENE lose_often(void)
{
    make(40);
    USE(0);
}

SCENE lose_seldom(void)
{
    make(41);
    USE(0);
}

SCENE flood(void)
{
    for (int i = 0; i < 4000000; i++) {
        if (i % 4)
            lose_often();
        else
            lose_seldom();
        use_briefly();
    }
}

/* Says that it is ready, and fails if its wait is interrupted or it gains a descriptor. */
static void idle(void)
{
    int next = dup(0);
    close(next);
    REQUIRE(write(STDOUT_FILENO, "\n", 1) == 1);
    REQUIRE(poll(&(struct pollfd){.events = POLLIN}, 1, -1) == 1);
    REQUIRE(dup(0) == next);
}

/* Forks when a byte comes. The child gives its pid, and both go on when the input ends. */
static void fork_on_demand(void)
{
    char byte;
    REQUIRE(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1);
    if (fork() == 0)
        REQUIRE(dprintf(STDOUT_FILENO, "%d\n", getpid()) > 0);
    REQUIRE(read(STDIN_FILENO, &byte, 1) == 0);
    wait(NULL);
}

static void exec_badly(void)
{
    char *volatile bad = (char *)8;
    REQUIRE(execv(bad, arguments) == -1 && errno == EFAULT);
    REQUIRE(execv("/bin/sh", (char **)bad) == -1 && errno == EFAULT);
    REQUIRE(execv("/bin/sh", (char *[]){"sh", bad, NULL}) == -1 && errno == EFAULT);
}

static void end(const char *how)
{
    if (strcmp(how, "exit") == 0)
        exit(7);
    if (strcmp(how, "_exit") == 0)
        _exit(7);
    if (strcmp(how, "quick_exit") == 0)
        quick_exit(7);
    if (strcmp(how, "exec") == 0)
        execl("/bin/sh", "sh", "-c", "exit 7", NULL);
    if (strcmp(how, "raise") == 0)
        raise(SIGTERM);
    if (strcmp(how, "idle") == 0)
        idle();
    if (strcmp(how, "fork") == 0)
        fork_on_demand();
    if (strcmp(how, "exec_badly") == 0)
        exec_badly();
    if (strcmp(how, "churn") == 0 && write(STDOUT_FILENO, "\n", 1) == 1)
        churn();
    if (strcmp(how, "hide") == 0)
        REQUIRE(chdir("/") == 0 && close(STDERR_FILENO) == 0);
}

int main(int count, char **given)
{
    const struct scene scenes[] = {NAMED(lose_one),      NAMED(shapes),
                                   NAMED(clean),         NAMED(late),
                                   NAMED(threads),       NAMED(family),
                                   NAMED(plugins),       NAMED(bad_frees),
                                   NAMED(api),           NAMED(busy),
                                   NAMED(dispositions),  NAMED(flood),
                                   NAMED(scratch),       NAMED(forbid_handlers),
                                   NAMED(strict),        NAMED(checked_plugins),
                                   NAMED(thread_values), NAMED(daemonise)};
    arguments = given;
    REQUIRE(count > 2);
    play(scenes, sizeof scenes / sizeof *scenes);
    end(given[2]);
    return 7;
}
