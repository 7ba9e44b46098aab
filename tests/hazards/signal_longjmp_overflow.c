/* As interpreters do, recovers from stack overflows by a jump out of the fault's handler. The stack
 * ends at each depth inside malloc and free in turn, and the allocator must go on working. */
/* skip-modes: glibc */
#include "hazard.h"

#include <setjmp.h>

enum { STACK_BYTES = 1 << 16, GUARD_BYTES = 1 << 14, REACH_BYTES = 4096, BATCH = 300 };

static sigjmp_buf recovery;
static char *stack_bottom;
static volatile long overflows;
static slot batch[BATCH];

static void recover(int number)
{
    overflows++;
    siglongjmp(recovery, number);
}

static OPAQUE void churn_with_room(size_t room_bytes, size_t size, int count)
{
    char *here = __builtin_frame_address(0);
    volatile char *filler = __builtin_alloca((size_t)(here - stack_bottom) - room_bytes);
    *filler = 0;
    for (int i = 0; i < count; i++)
        batch[i] = malloc(size);
    for (int i = 0; i < count; i++) {
        void *block = batch[i];
        batch[i] = NULL;
        free(block);
    }
}

static OPAQUE void try_with_room(size_t room_bytes, size_t size)
{
    if (!sigsetjmp(recovery, 1))
        churn_with_room(room_bytes, size, size > MB / 8 ? 2 : BATCH);
}

static void *overflow_often(void *unused)
{
    slot local[FEW];
    EXPECT(sigaltstack(&(stack_t){.ss_sp = map_private(MB), .ss_size = MB}, NULL) == 0);
    victims_make(local, FEW);
    try_with_room(STACK_BYTES / 2, BLOCK); /* The loader needs room to bind the calls. */
    for (size_t room_bytes = 0; room_bytes < REACH_BYTES; room_bytes += 16) {
        try_with_room(room_bytes, 16 + room_bytes);
        try_with_room(room_bytes, MB);
    }
    scrub_depth = 1024;
    leak_hard(BLOCK);
    victims_check(local, FEW);
    return unused;
}

int main(void)
{
    alarm(100); /* ends a hang */
    struct sigaction action = {.sa_handler = recover, .sa_flags = SA_ONSTACK};
    EXPECT(sigaction(SIGSEGV, &action, NULL) == 0);
    warm_up(BLOCK);
    char *guard = map_private(GUARD_BYTES + STACK_BYTES);
    EXPECT(mprotect(guard, GUARD_BYTES, PROT_NONE) == 0);
    stack_bottom = guard + GUARD_BYTES;

    pthread_attr_t attributes;
    pthread_t thread;
    EXPECT(pthread_attr_init(&attributes) == 0);
    EXPECT(pthread_attr_setstack(&attributes, stack_bottom, STACK_BYTES) == 0);
    EXPECT(pthread_create(&thread, &attributes, overflow_often, NULL) == 0);
    join(thread);
    EXPECT(overflows > 0);
    leak_hard(BLOCK);
    return verdict();
}
