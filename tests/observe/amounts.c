/* Programs whose use of memory is known: over time, by stack, and through each way of resizing. */
#include "scene.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOUND(name, result, ...) ((result(*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, name))

enum { MIB = 1 << 20, SPIKE_BLOCKS = 20000, SPIKE_BLOCK_BYTES = 1000, PHASE_US = 60000 };

static void *volatile blocks[SPIKE_BLOCKS];

SCENE lose_early(void)
{
    make(MIB);
    USE(0);
}

SCENE lose_late(void)
{
    make(2 * (size_t)MIB);
    USE(0);
}

SCENE spike(void)
{
    for (volatile int i = 0; i < SPIKE_BLOCKS; i++)
        blocks[i] = make(SPIKE_BLOCK_BYTES);
    void *volatile large = realloc(make(MIB), 30 * (size_t)MIB);
    usleep(PHASE_US);
    free(large);
    for (int i = 0; i < SPIKE_BLOCKS; i++) {
        free(blocks[i]);
        blocks[i] = NULL;
    }
}

SCENE use_briefly(void)
{
    for (volatile int i = 0; i < 100000; i++)
        free(make(24));
}

/* No phase allocates as it ends. */
SCENE curve(void)
{
    lose_early();
    usleep(PHASE_US);
    spike();
    usleep(PHASE_US);
    use_briefly();
    lose_late();
    usleep(PHASE_US);
}

SCENE lose_in_worker(void)
{
    make(23 * 1024);
    USE(0);
}

SCENE lose_small_in_worker(void)
{
    make(40);
    USE(0);
}

SCENE lose_in_master(void)
{
    for (volatile int i = 0; i < 3000; i++)
        make(40);
}

SCENE worker(void)
{
    lose_in_master();
    for (int i = 0; i < 1000; i++)
        blocks[i] = make(40);
    if (fork()) {
        wait(NULL);
        return;
    }
    for (int i = 0; i < 1024; i++) {
        free(blocks[i]);
        blocks[i] = NULL;
        lose_small_in_worker();
        for (int k = 0; k < 300; k++)
            free(make(100 + k));
        lose_in_worker();
    }
}

static void require_filled(const char *block, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        REQUIRE(block[i] == 'x');
}

/* Whichever call gave the size and whichever resizes, all of it is carried over. */
SCENE resizes(void)
{
    void *(*const resizers[])(void *, size_t) = {realloc,
                                                 FOUND("genc_realloc", void *, void *, size_t)};
    size_t (*const sizers[])(void *) = {malloc_usable_size, FOUND("genc_size", size_t, void *)};
    srandom(1);
    for (int round = 0; round < 300; round++) {
        size_t limit = round % 30 ? 200 : 600000, filled = 0;
        char *block = malloc(1 + random() % limit);
        for (int step = 0; step < 8; step++) {
            size_t bytes = 1 + random() % limit;
            block = resizers[random() % 2](block, bytes);
            require_filled(block, bytes < filled ? bytes : filled);
            filled = random() % 2 ? bytes : sizers[random() % 2](block);
            REQUIRE(filled >= bytes);
            memset(block, 'x', filled);
        }
        free(block);
    }
    /* glibc has room for this too. */
    char *overrun = memset(make(20), 'x', 24);
    require_filled(overrun = realloc(overrun, 100), 24);
    free(overrun);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): LeakSanitizer's name */
const char *__lsan_default_suppressions(void);
__attribute__((used)) const char *__lsan_default_suppressions(void)
{
    return "leak:lose_early\n";
}
/* NOLINTEND(bugprone-reserved-identifier) */

SCENE sanitizer(void)
{
    void (*disable)(void) = FOUND("__lsan_disable", void, void);
    void (*enable)(void) = FOUND("__lsan_enable", void, void);
    int (*check)(void) = FOUND("__lsan_do_recoverable_leak_check", int, void);
    void **ignored = make(64);
    *ignored = make(64);
    FOUND("__lsan_ignore_object", void, const void *)(ignored);
    FOUND("__lsan_register_root_region", void, const void *, size_t)(&arguments, sizeof arguments);
    disable();
    disable();
    enable();
    lose_in_master();
    lose_late();
    enable();
    REQUIRE(check() == 0);
    lose_early();
    lose_small_in_worker();
    REQUIRE(check() == (getenv("GENC_SNAPSHOT_DIR") != NULL));
    FOUND("__lsan_do_leak_check", void, void)();
    lose_in_worker();
}

int main(int count, char **given)
{
    const struct scene scenes[] = {NAMED(curve), NAMED(worker), NAMED(resizes), NAMED(sanitizer)};
    REQUIRE(count > 2);
    arguments = given;
    play(scenes, sizeof scenes / sizeof *scenes);
    return 7;
}
