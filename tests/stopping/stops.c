#include "tests/stopping/stops.h"

#include "base/text.h"
#include "scan/stop/world.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void *run(void *argument)
{
    struct caller *caller = argument;
    __atomic_store_n(&caller->tid, gettid(), __ATOMIC_RELEASE);
    uint64_t start_ns = sys_now_ns();
    long result = caller->call();
    caller->result = result == -1 ? -errno : result;
    caller->elapsed_ns = sys_now_ns() - start_ns;
    __atomic_store_n(&caller->done, true, __ATOMIC_RELEASE);
    return NULL;
}

static bool is_asleep(pid_t tid)
{
    char text[512] = {0};
    text_format(text, sizeof text, "/proc/self/task/%d/stat", tid);
    int file = open(text, O_RDONLY);
    if (file < 0)
        return false;
    bool asleep = read(file, text, sizeof text - 1) > 0 && strstr(text, ") S ");
    close(file);
    return asleep;
}

void caller_await_sleep(const struct caller *caller)
{
    while (!GENC_LOAD(caller->done) && !is_asleep(GENC_LOAD(caller->tid)))
        sys_nap(50 * NS_PER_US);
}

void caller_start(struct caller *caller)
{
    caller->tid = 0;
    caller->done = false;
    ck_assert_int_eq(pthread_create(&caller->thread, NULL, run, caller), 0);
    caller_await_sleep(caller);
}

void caller_check(struct caller *caller)
{
    pthread_join(caller->thread, NULL);
    ck_assert_msg(caller->result == caller->expected, "%s gave %ld, not %ld", caller->name,
                  caller->result, caller->expected);
}

struct stop {
    void (*during)(void *);
    void *argument;
    const char *reason;
};

static void stop_and_resume(void *argument)
{
    struct stop *stop = argument;
    stop->reason = world_stop();
    if (stop->reason)
        return;
    if (stop->during)
        stop->during(stop->argument);
    world_resume();
}

void stop_once(void (*during)(void *), void *argument)
{
    struct stop stop = {during, argument, NULL};
    const char *reason = world_enter(stop_and_resume, &stop);
    if (reason || stop.reason)
        ck_abort_msg("%s", reason ? reason : stop.reason);
}

void stop_until_done(const struct caller *caller)
{
    while (!GENC_LOAD(caller->done)) {
        stop_once(NULL, NULL);
        sys_nap(NS_PER_MS);
    }
}

pthread_mutex_t stops_held = PTHREAD_MUTEX_INITIALIZER;

static void *stop_for_ever(void *unused)
{
    for (;; sys_nap(NS_PER_US)) {
        pthread_mutex_lock(&stops_held);
        stop_once(NULL, NULL);
        pthread_mutex_unlock(&stops_held);
    }
    return unused;
}

void stop_constantly(void)
{
    pthread_t stopper = 0;
    ck_assert_int_eq(pthread_create(&stopper, NULL, stop_for_ever, NULL), 0);
}
