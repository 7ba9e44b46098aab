/* The only pointers are in io_uring requests in flight, and then arrive in a pinned buffer, which
 * no write tracking sees. Leaks are reclaimed meanwhile, those that requests carried too. */
/* link: -luring */
#include "hazard.h"
#include <liburing.h>

enum { SIZE = 64 * 1024 };

static OPAQUE void submit_poll(struct io_uring *ring, int fd, int id)
{
    struct io_uring_sqe *request = io_uring_get_sqe(ring);
    io_uring_prep_poll_add(request, fd, 1);
    io_uring_sqe_set_data(request, victim_new(BLOCK, id));
    EXPECT(io_uring_submit(ring) == 1);
    io_uring_sqe_set_data(request, NULL);
}

static OPAQUE void *complete(struct io_uring *ring)
{
    struct io_uring_cqe *completion;
    while (io_uring_wait_cqe(ring, &completion) != 0) {
    }
    EXPECT(completion->res > 0);
    void *data = io_uring_cqe_get_data(completion);
    io_uring_cqe_seen(ring, completion);
    return data;
}

static OPAQUE void store_pinned(struct io_uring *ring, void **to, const int ends[2])
{
    void *fresh[FEW];
    for (int i = 0; i < FEW; i++)
        fresh[i] = victim_new(BLOCK, (uintptr_t)&to[i]);
    EXPECT(write(ends[1], fresh, sizeof fresh) == sizeof fresh);
    io_uring_prep_read_fixed(io_uring_get_sqe(ring), ends[0], to, sizeof fresh, 0, 0);
    EXPECT(io_uring_submit(ring) == 1);
    complete(ring);
}

int main(void)
{
    struct io_uring ring;
    int ends[2];
    int sink = open("/dev/null", O_WRONLY);
    struct table *table = table_new();
    if (io_uring_queue_init(FEW, &ring, 0) != 0)
        fail(SKIPPED, "io_uring is not available");
    EXPECT(io_uring_register_buffers(&ring, &(struct iovec){table, 4096}, 1) == 0);
    EXPECT(pipe(ends) == 0);
    for (int i = 0; i < FEW; i++)
        submit_poll(&ring, ends[0], 1);
    for (size_t i = 0; i < LEAK_BYTES / SIZE; i++) {
        struct io_uring_sqe *request = io_uring_get_sqe(&ring);
        io_uring_prep_write(request, sink, block_new(SIZE, i), SIZE, 0);
        request->user_data = request->addr;
        EXPECT(io_uring_submit_and_wait(&ring, 1) == 1);
        check(complete(&ring), SIZE, i);
    }
    leak_hard(BLOCK);
    EXPECT(write(ends[1], "", 1) == 1);
    for (int i = 0; i < FEW; i++)
        victim_check(complete(&ring), BLOCK, 1);
    EXPECT(read(ends[0], (char[1]){0}, 1) == 1);

    store_pinned(&ring, table->slots, ends);
    io_uring_queue_exit(&ring);
    leak_hard(BLOCK);
    victims_check((slot *)table->slots, FEW);
    return verdict();
}
