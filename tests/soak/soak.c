/* Threads that come and go work on the cells, with signals, forks and requested cycles among them.
 * The seed fixes each thread's choices, though not how the threads interleave.
 *
 * Usage: soak SECONDS [SEED]. From a minute up, the resident size must also stay flat. */
#include "tests/soak/block.h"
#include "tests/soak/cell.h"

#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <time.h>

enum { WORKERS = 5, THREAD_STEPS = 60000, CHILD_STEPS = 5000, RARE_EVERY = 4000 };
enum { SAMPLES = 40, FLAT_SECONDS = 60, CHILD_SECONDS = 300 };
#define MOST_BYTES (512 * MIB)
#define FLAT_SLACK_BYTES (16 * MIB)

static unsigned long seed = 1;
static long thread_count, fork_count, signal_count;

/* A signal handler borrows this block, and is then the only one to know of it. */
static struct block *mailbox;
static __thread struct block *thread_block;
static genc_handle *handles[200];

void soak_fail(const char *file, int line, const char *what)
{
    dprintf(STDERR_FILENO, "soak: seed %lu, process %d: %s:%d: %s (errno %d)\n", seed, getpid(),
            file, line, what, errno);
    abort();
}

static void on_signal(int number)
{
    (void)number;
    struct block *block = EXCHANGE(mailbox, NULL);
    for (int round = 0; block && round < 20; round++)
        block_check(block, block->id);
    if (block)
        STORE(mailbox, block);
    ADD(signal_count, 1);
}

static void fork_and_work(void)
{
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (!child) {
        alarm(CHILD_SECONDS);
        cells_after_fork();
        for (int step = 0; step < CHILD_STEPS; step++) {
            cells_step();
            if (step == CHILD_STEPS / 2)
                (pick(2) ? genc_collect : genc_collect_minor)();
        }
        genc_finalizers_wait();
        block_check(thread_block, 1);
        _exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    ADD(fork_count, 1);
}

static void work_with_added_root(void)
{
    struct block **place = genc_malloc_atomic(sizeof(struct block *));
    REQUIRE(genc_roots_add(place, sizeof(struct block *)) == 0);
    *place = block_new(2);
    for (int step = 0; step < RARE_EVERY; step++)
        cells_step();
    block_check(*place, 2);
    REQUIRE(genc_roots_remove(place, sizeof(struct block *)) == 0);
}

/* Leaves spans that are nine parts garbage, for a later cycle to compact. */
static void renew_handles(void)
{
    for (size_t i = 0; i < 10 * COUNT(handles); i++) {
        struct block *block = block_new_movable(i / 10);
        if (i % 10 == 0) {
            block_renew_child(block);
            STORE(handles[i / 10], genc_handle_new(block));
        }
    }
}

static void check_a_handle(void)
{
    size_t index = pick(COUNT(handles));
    genc_handle *handle = LOAD(handles[index]);
    if (handle)
        block_check(genc_handle_get(handle), index);
}

static void do_something_rare(void)
{
    uint32_t choice = pick(100);
    if (choice < 2) {
        genc_collect();
    } else if (choice < 7) {
        genc_collect_minor();
    } else if (choice < 8) {
        REQUIRE(!genc_malloc(SIZE_MAX / 4)); /* clears the soft references */
    } else if (choice < 11) {
        fork_and_work();
    } else if (choice < 13) {
        malloc_trim(0);
    } else if (choice < 20) {
        genc_finalizers_wait();
    } else if (choice < 25) {
        genc_finalizers_run();
    } else if (choice < 30) {
        work_with_added_root();
    } else if (choice < 40) {
        renew_handles();
    } else if (choice < 70) {
        cells_read_queue((int)pick(2));
    } else {
        STORE(mailbox, block_new(pick(1000)));
    }
}

/* Only the workers take the signal. */
static void mask_signal(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(how, &set, NULL);
}

static void *work(void *argument)
{
    random_state = stamp_of((uintptr_t)argument) ^ (uintptr_t)argument << 20;
    mask_signal(SIG_UNBLOCK);
    thread_block = block_new(1);
    struct block *volatile local = block_new(3);
    for (uint32_t steps = pick(pick(4) ? THREAD_STEPS : 10); steps; steps--) {
        cells_step();
        if (pick(RARE_EVERY) == 0)
            do_something_rare();
        if (pick(20) == 0)
            check_a_handle();
        if (pick(100) == 0)
            block_renew_child(pick(2) ? block_check(thread_block, 1) : block_check(local, 3));
    }
    return local;
}

static void *keep_a_worker(void *argument)
{
    const bool *is_over = argument;
    while (!LOAD(*is_over)) {
        pthread_t thread;
        void *result;
        uintptr_t thread_seed = seed * 1000003 + (uintptr_t)ADD(thread_count, 1);
        REQUIRE(pthread_create(&thread, NULL, work, (void *)thread_seed) == 0);
        REQUIRE(pthread_join(thread, &result) == 0);
        block_check(result, 3);
    }
    return NULL;
}

static void sleep_for(double seconds)
{
    struct timespec left = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    while (nanosleep(&left, &left) != 0)
        continue;
}

static size_t mean_bytes(const size_t *samples, size_t count)
{
    size_t total_bytes = 0;
    for (size_t i = 0; i < count; i++)
        total_bytes += samples[i];
    return total_bytes / count;
}

static void watch_memory(double seconds)
{
    size_t samples[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        sleep_for(seconds / SAMPLES);
        genc_pause();
        samples[i] = resident_bytes();
        REQUIRE(genc_resume() == 0 && samples[i] < MOST_BYTES);
        if (seconds >= FLAT_SECONDS)
            dprintf(STDOUT_FILENO, "%5.0f s: %zu MiB resident, %lu cycles\n",
                    seconds * (double)(i + 1) / SAMPLES, samples[i] / MIB, cycle_count());
    }
    size_t early_bytes = mean_bytes(samples + SAMPLES / 4, SAMPLES / 4);
    size_t late_bytes = mean_bytes(samples + SAMPLES - SAMPLES / 4, SAMPLES / 4);
    printf("resident: %zu MiB in the second quarter, %zu MiB in the last\n", early_bytes / MIB,
           late_bytes / MIB);
    REQUIRE(seconds < FLAT_SECONDS ||
            late_bytes <= early_bytes + early_bytes / 8 + FLAT_SLACK_BYTES);
}

static void start_signals(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    struct itimerspec period = {{0, 700000}, {0, 700000}};
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 &&
            timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
            timer_settime(timer, 0, &period, NULL) == 0);
}

int main(int argc, char **argv)
{
    char *end = "";
    double seconds = argc == 2 || argc == 3 ? strtod(argv[1], &end) : 0;
    if (argc == 3 && !*end)
        seed = strtoul(argv[2], &end, 10);
    if (*end || !(seconds > 0 && seconds < 1e9))
        errx(2, "usage: soak SECONDS [SEED]");

    static bool is_over;
    pthread_t keepers[WORKERS];
    cells_init();
    mask_signal(SIG_BLOCK);
    start_signals();
    for (int i = 0; i < WORKERS; i++)
        REQUIRE(pthread_create(&keepers[i], NULL, keep_a_worker, &is_over) == 0);
    watch_memory(seconds);
    STORE(is_over, true);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(keepers[i], NULL);
    cells_finish();
    printf("%ld threads, %ld forks, %ld signals, %lu cycles, %lu bytes moved\n", thread_count,
           fork_count, signal_count, cycle_count(), genc_counter_get(GENC_MOVED_BYTES));
    return 0;
}
