/* The only pointers are in io_uring requests that the program makes without a library, each of
 * which completes many times. Leaks are reclaimed while it calls through libc. Once it makes the
 * call itself, the victims must survive at the cost of keeping the leaks. */
#include "hazard.h"

#include <linux/io_uring.h>
#include <poll.h>
#include <sys/syscall.h>

static struct io_uring_params layout;
static int ring;
static char *shared;
static struct io_uring_sqe *requests;

static unsigned *word(unsigned offset)
{
    return (unsigned *)(shared + offset);
}

static void *map_ring(size_t size, off_t offset)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);
    EXPECT(memory != MAP_FAILED);
    return memory;
}

static long enter_directly(void)
{
    long result = SYS_io_uring_enter;
    __asm__ volatile("xor %%r10d, %%r10d; xor %%r8d, %%r8d; syscall"
                     : "+a"(result)
                     : "D"(ring), "S"(1), "d"(0)
                     : "rcx", "r8", "r10", "r11", "memory");
    return result;
}

static OPAQUE void submit_poll(int fd, bool directly)
{
    *requests = (struct io_uring_sqe){.opcode = IORING_OP_POLL_ADD,
                                      .fd = fd,
                                      .len = IORING_POLL_ADD_MULTI,
                                      .poll32_events = POLLIN,
                                      .user_data = (uintptr_t)victim_new(BLOCK, 1)};
    ADD(*word(layout.sq_off.tail), 1);
    EXPECT((directly ? enter_directly() : syscall(SYS_io_uring_enter, ring, 1, 0, 0, 0, 0)) == 1);
    explicit_bzero(requests, sizeof *requests);
}

/* Erases each completion after checking its victim. */
static OPAQUE void complete_all(const int ends[2], int count)
{
    EXPECT(write(ends[1], "", 1) == 1);
    EXPECT(syscall(SYS_io_uring_enter, ring, 0, count, IORING_ENTER_GETEVENTS, 0, 0) == 0);
    struct io_uring_cqe *completions = (void *)word(layout.cq_off.cqes);
    while (count--) {
        struct io_uring_cqe *each = &completions[*word(layout.cq_off.head) % layout.cq_entries];
        victim_check((void *)each->user_data, BLOCK, 1);
        each->user_data = 0;
        ADD(*word(layout.cq_off.head), 1);
    }
    EXPECT(read(ends[0], (char[1]){0}, 1) == 1);
}

int main(void)
{
    int ends[2];
    if ((ring = (int)syscall(SYS_io_uring_setup, 2 * FEW, &layout)) < 0)
        fail(SKIPPED, "io_uring is not available");
    leak_hard(BLOCK);
    shared = map_ring(layout.sq_off.array + layout.sq_entries * sizeof(int), IORING_OFF_SQ_RING);
    requests = map_ring(sizeof *requests * layout.sq_entries, IORING_OFF_SQES);
    EXPECT(pipe(ends) == 0);
    for (int i = 0; i < FEW; i++)
        submit_poll(ends[0], false);
    complete_all(ends, FEW);
    leak_hard(BLOCK);
    complete_all(ends, FEW);
    verdict();

    for (int i = 0; i < FEW; i++)
        submit_poll(ends[0], true);
    scrub();
    leak(BLOCK, 128 * MB);
    complete_all(ends, 2 * FEW);
    return verdict_within(0);
}
