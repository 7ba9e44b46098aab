/* Blocks that only the kernel or shared memory holds, before and after the page map is locked. */
#include "tests/faults/scenes/scene.h"

#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { USER = 65534, SPARSE = 20 * MB, LARGE = 80 * MB, PLACES = 3 };

static OPAQUE void *victim_or_null(void)
{
    void *block = malloc(BLOCK);
    if (block)
        fill(block, BLOCK, 1);
    return block;
}

static void check_any(uintptr_t block)
{
    if (block)
        check((void *)block, BLOCK, 1);
}

/* Reclaims, and overwrites, whatever is not known to be held. */
static void collect(void)
{
    static slot places[FEW];
    scrub();
    genc_collect();
    churn(places, 8 * FEW);
}

static OPAQUE void pass_victims(aio_context_t context, int fd)
{
    struct iocb request = {.aio_data = (uintptr_t)victim_or_null(),
                           .aio_lio_opcode = IOCB_CMD_POLL,
                           .aio_fildes = (uint32_t)fd,
                           .aio_buf = POLLIN};
    EXPECT(!context || syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}) == 1);
    EXPECT(sigqueue(getpid(), SIGUSR1, (union sigval){.sival_ptr = victim_or_null()}) == 0);
}

static void hold_in_kernel(void)
{
    sigset_t set;
    siginfo_t info;
    struct io_event event = {0};
    aio_context_t context = 0;
    int ends[2];
    EXPECT(sigemptyset(&set) == 0 && sigaddset(&set, SIGUSR1) == 0);
    EXPECT(sigprocmask(SIG_BLOCK, &set, NULL) == 0 && pipe(ends) == 0 && epoll_create1(0) >= 0);
    syscall(SYS_io_setup, 1, &context);
    int ring = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    pass_victims(context, ends[0]);
    collect();
    EXPECT(write(ends[1], "", 1) == 1 && sigwaitinfo(&set, &info) == SIGUSR1);
    EXPECT(!context || syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1);
    check_any((uintptr_t)info.si_value.sival_ptr);
    check_any(event.data);
    close(ring);
}

static void store_in(slot *shared, int count)
{
    for (int i = 0; i < count; i++)
        replace(&shared[SPARSE / PLACES / sizeof *shared * i]);
}

static void hold_in_shared_memory(void)
{
    map(1, MAP_PRIVATE, open("/dev/zero", O_RDONLY));
    int large = scratch_file(LARGE);
    EXPECT(write(large, "", 1) == 1);
    map(LARGE, MAP_SHARED, large);
    slot *regions[] = {map(SPARSE, MAP_SHARED | MAP_ANONYMOUS, -1),
                       map(SPARSE, MAP_SHARED, scratch_file(SPARSE))};
    for (int round = 0; round < PLACES; round++) {
        for (int i = 0; i < COUNT(regions); i++)
            store_in(regions[i], round + 1);
        if (round == 1) {
            setfsuid(USER);
            EXPECT(prctl(PR_SET_DUMPABLE, 0) == 0);
        }
        collect();
        setfsuid(getuid());
    }
}

static void *wait_parked(void *unused)
{
    park();
    return unused;
}

/* Nothing shows that a copy of this descriptor could be closed unnoticed. */
static void stop_beside_unknown_file(void)
{
    int file = open("/proc/self/ns/mnt", O_RDONLY);
    pthread_t thread = start_or_end(wait_parked, NULL);
    take(&parked, 1);
    genc_collect();
    give(&released, 1);
    join(thread);
    close(file);
}

int main(void)
{
    /* The other user must be able to add to the trace. */
    const char *trace = getenv("FAULT_TRACE");
    EXPECT(!trace || (chmod(".", 0711) == 0 && chmod(trace, 0666) == 0));
    hold_in_kernel();
    stop_beside_unknown_file();
    hold_in_shared_memory();
    return verdict_within(0);
}
