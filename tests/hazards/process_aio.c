/* The only pointers are in kernel AIO requests in flight. Meanwhile the buffers of requests that
 * have ended are leaked, and must be reclaimed. */
#include "hazard.h"

#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/syscall.h>

enum { SIZE = 64 * 1024 };

static aio_context_t context;

static void submit(struct iocb request)
{
    EXPECT(syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}) == 1);
}

static void *complete(void)
{
    struct io_event event;
    EXPECT(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1);
    return (void *)event.data;
}

static OPAQUE void submit_poll(int fd)
{
    submit((struct iocb){.aio_data = (uintptr_t)victim_new(BLOCK, 1),
                         .aio_lio_opcode = IOCB_CMD_POLL,
                         .aio_fildes = fd,
                         .aio_buf = POLLIN});
}

int main(void)
{
    int ends[2];
    warm_up(BLOCK);
    if (syscall(SYS_io_setup, 2 * FEW, &context) != 0)
        fail(SKIPPED, "AIO is not available");
    EXPECT(syscall(SYS_io_submit, context, 1, &(void *){(void *)8}) == -1 && errno == EFAULT);
    EXPECT(pipe(ends) == 0);
    for (int i = 0; i < FEW; i++)
        submit_poll(ends[0]);
    int file = scratch_file(1);
    for (size_t i = 0; i < LEAK_BYTES / SIZE; i++) {
        uintptr_t buffer = (uintptr_t)block_new(SIZE, i);
        submit((struct iocb){
            .aio_data = buffer, .aio_fildes = file, .aio_buf = buffer, .aio_nbytes = 1});
        EXPECT(complete() == (void *)buffer);
    }
    leak_hard(BLOCK);
    EXPECT(write(ends[1], "", 1) == 1);
    for (int i = 0; i < FEW; i++)
        victim_check(complete(), BLOCK, 1);
    return verdict();
}
