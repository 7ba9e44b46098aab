/* The only pointers are in kernel AIO requests in flight. Once the context is gone, leaks are
 * reclaimed again. */
#include "hazard.h"
#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/syscall.h>

static OPAQUE void submit_poll(aio_context_t context, int fd)
{
    struct iocb request = {.aio_data = (uintptr_t)victim_new(BLOCK, 1),
                           .aio_lio_opcode = IOCB_CMD_POLL,
                           .aio_fildes = fd,
                           .aio_buf = POLLIN};
    EXPECT(syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}) == 1);
}

int main(void)
{
    aio_context_t context = 0;
    int ends[2];
    warm_up(BLOCK);
    if (syscall(SYS_io_setup, FEW, &context) != 0)
        fail(SKIPPED, "AIO is not available");
    EXPECT(pipe(ends) == 0);
    for (int i = 0; i < FEW; i++)
        submit_poll(context, ends[0]);
    scrub();
    leak(BLOCK, 64 * MB);
    EXPECT(write(ends[1], "", 1) == 1);
    for (int i = 0; i < FEW; i++) {
        struct io_event event;
        EXPECT(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1);
        victim_check((void *)event.data, BLOCK, 1);
    }
    EXPECT(syscall(SYS_io_destroy, context) == 0);
    leak_hard(BLOCK);
    return verdict_within(300);
}
