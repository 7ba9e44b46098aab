/* A server with a live heap of a chosen size, which then serves requests at a steady rate.
 *
 *     live_mib     the heap that is built first: sessions, each a small tree of records
 *     churn_mib    how much the requests allocate, over all threads
 *     old_percent  the share of requests that replace a session, and so make old garbage
 *     busy, idle   the threads that serve requests, and the threads that only wait
 *     mappings     writable mappings of a page each, all in use
 *     descriptors  open descriptors, all watched by one epoll instance
 *     wait         1 to print a line once the heap is built, and serve until standard input ends
 */
#include "workload.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { SESSION_DEPTH = 5 };

struct record {
    struct record *left, *right;
    uint64_t fields[5];
};

#define SESSION_BYTES (((2 << SESSION_DEPTH) - 1) * sizeof(struct record))

static struct record **sessions;
static size_t session_count, busy_count, old_percent, requests_per_thread;
static pthread_barrier_t all_present;

static struct record *session_new(int depth, uint64_t label)
{
    struct record *record = TAKE(sizeof *record);
    *record = (struct record){.fields = {label}};
    if (depth > 0) {
        record->left = session_new(depth - 1, label + 1);
        record->right = session_new(depth - 1, label * 3);
        tick();
    }
    return record;
}

/* Reads one path of the tree, as a request would, and drops all of it. */
static uint64_t session_close(struct record *record)
{
    if (!record)
        return 0;
    uint64_t sum = record->fields[0] + session_close(record->right);
    if (workload_frees)
        session_close(record->left);
    drop(record);
    return sum;
}

static void meet(void)
{
    tick_now();
    pthread_barrier_wait(&all_present);
    tick_resume();
}

/* Each busy thread replaces only the sessions of its own share. */
static uint64_t serve(size_t thread)
{
    struct record *own = session_new(SESSION_DEPTH, thread);
    uint64_t random = thread, sum = 0;
    size_t share = session_count / busy_count;
    meet();
    for (size_t i = thread < busy_count ? requests_per_thread : 0; i > 0; i--) {
        struct record *session = session_new(SESSION_DEPTH, i);
        if (random_below(&random, 100) < old_percent) {
            struct record **slot = &sessions[thread * share + random_below(&random, share)];
            struct record *old = *slot;
            *slot = session;
            session = old;
        }
        sum = mix(sum, session_close(session));
    }
    meet();
    return sum + session_close(own);
}

static void serve_until_input_ends(void)
{
    puts("ready");
    fflush(stdout);
    tick_forget_stalls();
    while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) <= 0)
        for (int i = 0; i < 100; i++)
            session_close(session_new(SESSION_DEPTH, i));
}

/* Inaccessible pages between them keep the kernel from merging them. */
static void make_mappings(size_t count)
{
    const size_t page_bytes = 4 * KIB;
    char *pages =
        mmap(NULL, (2 * count + 1) * page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < count; i++) {
        if (pages == MAP_FAILED ||
            mprotect(pages + 2 * i * page_bytes, page_bytes, PROT_READ | PROT_WRITE) != 0)
            fail("cannot make that many mappings");
        pages[2 * i * page_bytes] = 1;
        tick();
    }
}

static void open_descriptors(size_t count)
{
    struct rlimit limit;
    if (!count || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    int watcher = epoll_create1(0);
    for (size_t i = 0; i < count; i++) {
        struct epoll_event event = {.events = EPOLLIN, .data.u64 = i};
        if (epoll_ctl(watcher, EPOLL_CTL_ADD, eventfd(0, 0), &event) != 0)
            fail("cannot open that many descriptors");
        tick();
    }
}

/* Tells the reader of genc's log where the steady phase starts. */
static void print_log_offset(void)
{
    const char *path = getenv("GENC_LOG");
    struct stat log;
    if (path && stat(path, &log) == 0)
        print_figure("log_offset", (double)log.st_size);
}

uint64_t workload_run(void)
{
    busy_count = parameter("busy", 1);
    if (busy_count == 0)
        fail("busy must be at least 1");
    make_mappings(parameter("mappings", 0));
    open_descriptors(parameter("descriptors", 0));
    old_percent = parameter("old_percent", 0);
    requests_per_thread = scaled(parameter("churn_mib", 0) * MIB) / SESSION_BYTES / busy_count;
    session_count = scaled(parameter("live_mib", 0) * MIB) / SESSION_BYTES + busy_count;
    sessions = checked(calloc(session_count, sizeof(struct record *)));
    for (size_t i = 0; i < session_count; i++)
        sessions[i] = session_new(SESSION_DEPTH, i);
    print_log_offset();
    if (parameter("wait", 0))
        serve_until_input_ends();

    size_t thread_count = busy_count + parameter("idle", 0);
    pthread_barrier_init(&all_present, NULL, (unsigned)thread_count);
    uint64_t sum = thread_count == 1 ? serve(0) : run_threads(thread_count, serve);
    for (size_t i = 0; i < session_count; i++) {
        sum = mix(sum, sessions[i]->left->right->fields[0]);
        tick();
    }
    return sum;
}
