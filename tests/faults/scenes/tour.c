/* The calls of an ordinary program: threads, transfers, a fork, the API, and each kind of root. */
#include "tests/faults/scenes/scene.h"

#include <malloc.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum { SMALL_STEPS = 40000, LARGE_STEPS = 5, THREADS = 2 };

static slot global[FEW];
static __thread slot per_thread[FEW];

static void churn_large(void)
{
    for (size_t step = 1; step <= LARGE_STEPS; step++) {
        char *block = calloc(step, MB);
        if (!block)
            continue;
        EXPECT(block[0] == 0 && block[step * MB - 1] == 0);
        fill(block, BLOCK, step);
        memset(block + BLOCK, 1, step * MB - BLOCK);
        void *volatile in_the_way = malloc(step * MB);
        char *grown = realloc(block, 3 * step * MB);
        free(in_the_way);
        block = grown ? grown : block;
        check(block, BLOCK, step);
        if (step % 2)
            free(block);
    }
    malloc_trim(0);
}

static void *hold_and_park(void *unused)
{
    slot local[FEW] = {0};
    churn(local, FEW);
    churn(per_thread, SMALL_STEPS / 8);
    park();
    churn(local, FEW);
    churn(per_thread, FEW);
    return unused;
}

/* Blocks through many stops. However they cut the transfer short, every byte must arrive once. */
static void *send_all(void *descriptor)
{
    static const char zeros[MB];
    int fd = (int)(intptr_t)descriptor;
    for (size_t sent = 0; sent < sizeof zeros;) {
        ssize_t count = write(fd, zeros + sent, sizeof zeros - sent);
        EXPECT(count > 0 || errno == EINTR);
        sent += count > 0 ? (size_t)count : 0;
    }
    close(fd);
    return NULL;
}

static void churn_during_transfer(const int ends[2])
{
    pthread_t sender;
    if (pthread_create(&sender, NULL, send_all, (void *)(intptr_t)ends[1]) != 0)
        return;
    poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, -1);
    churn(global, SMALL_STEPS / 2);
    static char buffer[MB];
    size_t received = 0;
    for (ssize_t count; (count = read(ends[0], buffer, sizeof buffer)) > 0;)
        received += (size_t)count;
    EXPECT(received == MB);
    join(sender);
}

static void churn_during_transfers(void)
{
    int ends[2];
    EXPECT(pipe(ends) == 0);
    churn_during_transfer(ends);
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct timeval patience = {.tv_sec = 60};
    EXPECT(setsockopt(ends[1], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0);
    churn_during_transfer(ends);
}

static void finalize(void *block, void *id)
{
    check(block, BLOCK, (uintptr_t)id);
}

static void use_api(void)
{
    genc_queue *queue = genc_queue_new();
    genc_queue_fd(queue);
    for (uintptr_t id = 0; id < FEW; id++) {
        void *block = genc_malloc(BLOCK);
        if (!block)
            continue;
        fill(block, BLOCK, id);
        global[id] = genc_weak_new(block, queue);
        genc_finalize(block, finalize, (void *)id);
    }
    genc_collect();
    genc_finalizers_wait();
    while (genc_queue_wait(queue, 1)) {
    }
    for (int i = 0; i < FEW; i++)
        global[i] = NULL;
}

/* Leaves the only pointer to a new block, if there is room for one, with the kernel. */
static OPAQUE int epoll_holding_block(void)
{
    int ends[2], epoll = epoll_create1(0);
    EXPECT(epoll >= 0 && pipe(ends) == 0);
    struct epoll_event event = {.events = EPOLLOUT, .data.ptr = malloc(BLOCK)};
    if (event.data.ptr)
        fill(event.data.ptr, BLOCK, 0);
    EXPECT(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[1], &event) == 0);
    return epoll;
}

static void churn_in_child(void)
{
    churn(global, SMALL_STEPS / 2);
}

int main(void)
{
    use_api();
    int epoll = epoll_holding_block();
    slot *mapped = map_private(MB), *shared = map(MB, MAP_SHARED, scratch_file(MB));
    slot *in_heap = calloc(FEW, sizeof *in_heap);
    slot *holders[] = {global, mapped, shared, in_heap ? in_heap : global};

    pthread_t threads[THREADS];
    int started = 0;
    while (started < THREADS && pthread_create(&threads[started], NULL, hold_and_park, NULL) == 0)
        started++;
    take(&parked, started);
    for (int i = 0; i < 2 * COUNT(holders); i++)
        churn(holders[i % COUNT(holders)], SMALL_STEPS / COUNT(holders));
    EXPECT(mprotect((void *)mapped, MB, PROT_NONE) == 0);
    churn_large();
    EXPECT(mprotect((void *)mapped, MB, PROT_READ | PROT_WRITE) == 0);
    churn_during_transfers();
    EXPECT(status_of(churn_in_child) == 0);
    give(&released, started);
    while (started > 0)
        join(threads[--started]);

    for (int i = 0; i < COUNT(holders); i++)
        churn(holders[i], FEW);
    struct epoll_event event;
    EXPECT(epoll_wait(epoll, &event, 1, 0) == 1);
    if (event.data.ptr)
        check(event.data.ptr, BLOCK, 0);
    return verdict_within(0);
}
