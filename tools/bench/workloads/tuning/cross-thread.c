/* Threads swap their working sets, so nearly every block is freed by a thread that did not make
 * it. The checksum is a plain sum, because the order of the swaps varies. */
#include "workload.h"

#include <stdatomic.h>

enum { THREAD_COUNT = 4, TRAY_COUNT = 32, TRAY_SLOTS = 256 };

static void **_Atomic trays[TRAY_COUNT];

static uint64_t tray_consume(void **tray)
{
    uint64_t sum = tray ? retire_all(tray, TRAY_SLOTS) : 0;
    drop(tray);
    return sum;
}

static uint64_t swap_trays(size_t thread)
{
    uint64_t random = thread, sum = 0;
    for (size_t round = scaled(5000); round > 0; round--) {
        void **tray = TAKE(TRAY_SLOTS * sizeof *tray);
        for (size_t i = 0; i < TRAY_SLOTS; i++) {
            size_t bytes = random_size(&random, 16, 5);
            tray[i] = stamp(TAKE(bytes), bytes, (uint32_t)(round + bytes));
        }
        sum += tray_consume(atomic_exchange(&trays[random_below(&random, TRAY_COUNT)], tray));
    }
    return sum;
}

uint64_t workload_run(void)
{
    uint64_t sum = run_threads(THREAD_COUNT, swap_trays);
    for (size_t i = 0; i < TRAY_COUNT; i++)
        sum += tray_consume(trays[i]);
    return sum;
}
