/* Shared by every hazard. A case makes patterned "victim" blocks, leaves their only pointers
 * somewhere awkward, leaks far more than the memory bound from the same malloc call, and then
 * checks both the patterns and the bound. */
#ifndef HAZARD_H
#define HAZARD_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Exactly one copy of an OPAQUE function exists: it is not inlined, cloned or merged. */
#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa, unused))
#else
#define OPAQUE __attribute__((noinline, used))
#endif

#define MB ((size_t)1 << 20)
#define LEAK_BYTES (400 * MB)
#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
#define ADD(variable, value) __atomic_add_fetch(&(variable), value, __ATOMIC_SEQ_CST)

enum { BLOCK = 256, VICTIMS = 1000, FEW = 64, BOUND_MB = 200 };
enum { CORRUPT = 10, UNBOUNDED = 11, BEHAVIOUR = 12, SKIPPED = 77 }; /* exit statuses */

/* A place for a pointer that the compiler may neither drop nor cache elsewhere. */
typedef void *volatile slot;

static bool bound_off;
static bool disguise;
static size_t scrub_depth = 32768;
static long victims_seen, victims_damaged;
static sem_t parked, released;

__attribute__((constructor)) static void read_settings(void)
{
    bound_off = getenv("HAZARD_NO_BOUND") != NULL;
    disguise = getenv("HAZARD_DISGUISE") != NULL;
    sem_init(&parked, 0, 0);
    sem_init(&released, 0, 0);
}

/* ---- Verdicts ---- */

__attribute__((noreturn, format(printf, 2, 3))) static inline void fail(int status,
                                                                        const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text - 1, format, arguments);
    va_end(arguments);
    strcat(text, "\n");
    while (write(STDERR_FILENO, text, strlen(text)) < 0 && errno == EINTR) {
    }
    _exit(status);
}

#define EXPECT(condition)                                                                          \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : fail(BEHAVIOUR, "line %d: expected %s (errno %d)", __LINE__, #condition, errno))

/* Returns 0 if every victim was intact and the peak RSS stayed under bound_mb (0: no bound). */
static inline int verdict_within(long bound_mb)
{
    struct rusage usage;
    EXPECT(getrusage(RUSAGE_SELF, &usage) == 0);
    long peak_mb = usage.ru_maxrss / 1024;
    if (LOAD(victims_damaged))
        fail(CORRUPT, "%ld of %ld victims damaged", victims_damaged, victims_seen);
    if (bound_mb && !bound_off && peak_mb >= bound_mb)
        fail(UNBOUNDED, "peak %ld MB, bound %ld MB", peak_mb, bound_mb);
    fprintf(stderr, "peak %ld MB, %ld victims intact\n", peak_mb, victims_seen);
    return 0;
}

static inline int verdict(void)
{
    return verdict_within(BOUND_MB);
}

/* ---- Blocks ---- */

/* Patterns differ by id and by offset, and are never valid addresses. */
static inline uint64_t pattern(uint64_t id, size_t word)
{
    return ((id + 1) * 0x9e3779b97f4a7c15u + word * 0x0101010101010101u) | 0x8000800000000000u;
}

static inline void fill(void *block, size_t size, uint64_t id)
{
    for (size_t word = 0; word < size / 8; word++)
        ((uint64_t *)block)[word] = pattern(id, word);
}

static OPAQUE void check(const void *block, size_t size, uint64_t id)
{
    bool intact = true;
    for (size_t word = 0; word < size / 8; word++)
        intact &= ((const uint64_t *)block)[word] == pattern(id, word);
    ADD(victims_seen, 1);
    if (!intact)
        ADD(victims_damaged, 1);
}

/* The one call site that both victims and leaked blocks come from. Its frame has no fixed size, so
 * genc cannot look through it to its callers. */
static OPAQUE void *block_new(size_t size, uint64_t id)
{
    __asm__ volatile("" : : "r"(__builtin_alloca(size % 64 + 1)));
    void *block = malloc(size);
    if (!block)
        fail(UNBOUNDED, "malloc(%zu) failed", size);
    fill(block, size, id);
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

static OPAQUE void leak(size_t size, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += size)
        block_new(size, UINT64_MAX - 1);
}

/* Gives the call site a history of leaking, so that the victims made next get no grace period. */
static inline void warm_up(size_t size)
{
    leak(size, 64 * MB);
}

/* Its own inverse, and no encoding that genc knows. A plain XOR would not do, even with a key for
 * each place in a unit: the blocks at one place would share it.
 * The low and the top 16 bits stay. */
static inline void *scramble(const void *pointer)
{
    const uint32_t factor = 0x9e3779b1, inverse = 0x0e8b2f51, mask = INT32_MAX;
    uint32_t key = (uint32_t)((uint16_t)(uintptr_t)pointer * 0x9e3779b97f4a7c15u >> 34) | 1 << 30;
    uint32_t middle = (uint32_t)((uintptr_t)pointer >> 16);
    uintptr_t change = (((middle * factor) ^ key) * inverse ^ middle) & mask;
    return (void *)((uintptr_t)pointer ^ change << 16);
}

/* The identity, unless the negative control is on. */
static inline void *flip(void *pointer)
{
    return disguise ? scramble(pointer) : pointer;
}

/* Leaked blocks on both sides keep a pointer to one victim's edge from retaining the next. */
static OPAQUE void *victim_new(size_t size, uint64_t id)
{
    leak(size, size);
    void *victim = flip(block_new(size, id));
    leak(size, size);
    return victim;
}

static inline void victim_check(void *victim, size_t size, uint64_t id)
{
    check(flip(victim), size, id);
}

/* Ids come from the slots' addresses, so no two live victims share a pattern. */
static OPAQUE void victims_make(slot *slots, int count)
{
    for (int i = 0; i < count; i++)
        slots[i] = victim_new(BLOCK, (uintptr_t)&slots[i]);
}

static OPAQUE void victims_check(slot *slots, int count)
{
    for (int i = 0; i < count; i++)
        victim_check(slots[i], BLOCK, (uintptr_t)&slots[i]);
}

/* A second call site, for blocks that the program hides but never leaks. */
static OPAQUE void *hidden_new(uint64_t id)
{
    void *block = malloc(BLOCK);
    if (!block)
        fail(UNBOUNDED, "malloc failed");
    fill(block, BLOCK, id);
    return block;
}

/* Erases stale pointers from the dead part of the stack and from the scratch registers. */
static OPAQUE void scrub(void)
{
    void *dead = __builtin_alloca(scrub_depth);
    explicit_bzero(dead, scrub_depth);
    __asm__ volatile(".irp r,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11; xor %%\\r, %%\\r; .endr\n"
                     ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                     "pxor %%xmm\\n, %%xmm\\n\n"
                     ".endr"
                     :
                     :
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1",
                       "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
                       "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
}

static inline void leak_hard(size_t size)
{
    scrub();
    leak(size, LEAK_BYTES);
}

/* ---- Threads. These helpers tolerate EINTR; only the wait_* cases object to it. ---- */

static inline long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline void sleep_until(long ms)
{
    struct timespec end = {ms / 1000, ms % 1000 * 1000000};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR) {
    }
}

static inline pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result;
    EXPECT(pthread_join(thread, &result) == 0);
    return result;
}

static inline void take(sem_t *semaphore, int times)
{
    while (times > 0)
        times -= sem_wait(semaphore) == 0;
}

static inline void give(sem_t *semaphore, int times)
{
    while (times-- > 0)
        sem_post(semaphore);
}

/* Announces this thread on `parked` and sleeps until `released` is given. */
static inline void park(void)
{
    scrub();
    give(&parked, 1);
    take(&released, 1);
}

/* A thread body that keeps victims on its stack while parked. */
static inline void *holder(void *unused)
{
    slot local[FEW];
    victims_make(local, FEW);
    park();
    victims_check(local, FEW);
    return unused;
}

/* Starts four threads, leaks once they have all called park(), then releases and joins them. */
static inline void leak_while_parked(void *(*body)(void *))
{
    pthread_t threads[4];
    for (int i = 0; i < COUNT(threads); i++)
        threads[i] = start(body, NULL);
    take(&parked, COUNT(threads));
    leak_hard(BLOCK);
    give(&released, COUNT(threads));
    for (int i = 0; i < COUNT(threads); i++)
        join(threads[i]);
}

static int leak_over;

static inline bool leaking(void)
{
    return !LOAD(leak_over);
}

/* Spreads the leak over at least `ms`, so that it overlaps other work however fast malloc is. */
static inline void leak_for(long ms)
{
    long begin = now_ms(), steps = LEAK_BYTES / MB;
    scrub();
    for (long step = 1; step <= steps; step++) {
        leak(BLOCK, MB);
        sleep_until(begin + ms * step / steps);
    }
    STORE(leak_over, 1);
}

/* A thread body that leaks for a second or more while keeping victims of its own. */
static inline void *leaker(void *unused)
{
    slot local[FEW];
    victims_make(local, FEW);
    leak_for(1000);
    victims_check(local, FEW);
    return unused;
}

/* ---- A long-lived heap table that keeps receiving fresh victims ---- */

enum { TABLE_SLOTS = 65536, TABLE_RUN = 256, TABLE_ROUNDS = 400 };

struct table {
    void *slots[TABLE_SLOTS];
    uint32_t ids[TABLE_SLOTS];
};

/* Copies TABLE_RUN pointers. */
typedef void store_function(void **to, void **from);

static OPAQUE void store_plainly(void **to, void **from)
{
    for (int i = 0; i < TABLE_RUN; i++)
        ((slot *)to)[i] = from[i];
}

/* Returns an empty table that has already outlived a lot of allocation. */
static inline struct table *table_new(void)
{
    struct table *table = (struct table *)calloc(1, sizeof *table);
    EXPECT(table);
    warm_up(BLOCK);
    return table;
}

static inline void table_check(struct table *table, int first, int count)
{
    for (int i = first; i < first + count; i++)
        if (table->ids[i])
            victim_check(table->slots[i], BLOCK, table->ids[i]);
}

/* Leaks LEAK_BYTES, replacing one short run of slots per megabyte: most pages stay untouched. */
static OPAQUE void table_churn(struct table *table, store_function *store)
{
    static uint32_t last_id;
    for (int round = 0; round < TABLE_ROUNDS; round++) {
        int first = round * 37 % (TABLE_SLOTS / TABLE_RUN) * TABLE_RUN;
        void *fresh[TABLE_RUN];
        table_check(table, first, TABLE_RUN);
        for (int i = 0; i < TABLE_RUN; i++) {
            table->ids[first + i] = ++last_id;
            fresh[i] = victim_new(BLOCK, last_id);
        }
        store(&table->slots[first], fresh);
        explicit_bzero(fresh, sizeof fresh);
        scrub();
        leak(BLOCK, LEAK_BYTES / TABLE_ROUNDS);
    }
    table_check(table, 0, TABLE_SLOTS);
}

/* ---- Mappings, files and modules ---- */

static inline void *map(size_t size, int flags, int fd)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    EXPECT(memory != MAP_FAILED);
    return memory;
}

static inline void *map_private(size_t size)
{
    return map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

/* Returns a nameless file of `size` zero bytes, made in the current directory. */
static inline int scratch_file(off_t size)
{
    char name[] = "hazard-XXXXXX";
    int fd = mkstemp(name);
    EXPECT(fd >= 0 && unlink(name) == 0 && ftruncate(fd, size) == 0);
    return fd;
}

/* Opens the library built from this program's MODULE section. */
static inline void *module_open_with(int flags)
{
    char path[4096];
    snprintf(path, sizeof path, "%s.so", program_invocation_name);
    void *module = dlopen(path, flags);
    if (!module)
        fail(BEHAVIOUR, "%s", dlerror());
    return module;
}

static inline void *module_open(void)
{
    return module_open_with(RTLD_NOW);
}

static inline void *module_symbol(void *module, const char *name)
{
    void *symbol = dlsym(module, name);
    EXPECT(symbol);
    return symbol;
}

#endif
