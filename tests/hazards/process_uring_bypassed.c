/* The only pointer is the buffer of a write that waits in one ring. Another ring completes a
 * request with the same user data, which genc never saw start, and is then closed. */
/* link: -luring */
#include "hazard.h"
#include <liburing.h>

enum { KEY = 1, PIPE_BYTES = 4096 };

static OPAQUE void submit_write(struct io_uring *ring, int fd)
{
    struct io_uring_sqe *request = io_uring_get_sqe(ring);
    io_uring_prep_write(request, fd, victim_new(BLOCK, 1), BLOCK, 0);
    request->user_data = KEY;
    EXPECT(io_uring_submit(ring) == 1);
    request->addr = 0;
}

static void submit_nothing(struct io_uring *ring, __typeof__(io_uring_submit) *submit, int key)
{
    struct io_uring_sqe *request = io_uring_get_sqe(ring);
    io_uring_prep_nop(request);
    request->user_data = key;
    EXPECT(submit(ring) == 1);
}

int main(void)
{
    static uint64_t data[PIPE_BYTES / sizeof(uint64_t)];
    struct io_uring ring, other;
    int ends[2];
    warm_up(BLOCK);
    if (io_uring_queue_init(FEW, &ring, 0) != 0 || io_uring_queue_init(FEW, &other, 0) != 0)
        fail(SKIPPED, "io_uring is not available");
    EXPECT(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES) == PIPE_BYTES);
    EXPECT(write(ends[1], data, PIPE_BYTES) == PIPE_BYTES);
    submit_write(&ring, ends[1]);

    submit_nothing(&other, io_uring_submit, KEY + 1);
    submit_nothing(&other, module_symbol(dlopen("liburing.so.2", RTLD_NOW), "io_uring_submit"),
                   KEY);
    submit_nothing(&other, io_uring_submit, KEY + 1);
    io_uring_queue_exit(&other);
    leak_hard(BLOCK);
    EXPECT(read(ends[0], data, PIPE_BYTES) == PIPE_BYTES && read(ends[0], data, BLOCK) == BLOCK);
    check(data, BLOCK, 1);
    return verdict();
}
