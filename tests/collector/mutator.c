/* Runs the steps on its command line, such as `keep:8 leak:100:4096`. Each is a name from the table
 * at the end, then megabytes in all and the size of a block. */
#include "tests/collector/daemon.h"

enum { PRIVATE_ERRNO = EDOM };

static void *volatile kept;
static uintptr_t hidden;

static bool keep_one(size_t size)
{
    void **block = malloc(size);
    if (!block)
        return false;
    memset(block, 1, size);
    *block = kept;
    kept = block;
    return true;
}

static void keep(size_t bytes, size_t size)
{
    for (size_t done = 0; done < bytes; done += size)
        EXPECT(keep_one(size));
}

static void lose(size_t bytes, size_t size)
{
    scrub();
    leak(size, bytes);
}

static void churn(size_t bytes, size_t size)
{
    for (size_t done = 0; done < bytes; done += size)
        free(block_new(size, 0));
}

static void release(size_t bytes, size_t size)
{
    for (size_t done = 0; done < bytes && kept; done += size) {
        void **block = kept;
        kept = *block;
        free(block);
    }
}

/* Keeps blocks until malloc fails, which must be within `bytes`, and prints how much that was. */
static void exhaust(size_t bytes, size_t size)
{
    size_t done = 0;
    for (errno = PRIVATE_ERRNO; keep_one(size); done += size)
        EXPECT(done < bytes && errno == PRIVATE_ERRNO);
    EXPECT(errno == ENOMEM);
    char text[32];
    EXPECT(write(STDOUT_FILENO, text, (size_t)snprintf(text, sizeof text, "%zu\n", done)) > 0);
}

/* Each block lives while `lifetime_bytes` more are allocated, and is then lost. */
static void age(size_t bytes, size_t lifetime_bytes)
{
    size_t count = lifetime_bytes / BLOCK;
    slot *ring = map_private(count * sizeof *ring);
    for (size_t i = 0; i < bytes / BLOCK; i++)
        ring[i % count] = block_new(BLOCK, i);
}

static OPAQUE void hide(size_t size)
{
    hidden = ~(uintptr_t)victim_new(size, 0);
}

/* Prints the last byte of a block that was out of sight during a leak of another size. */
static void peek(size_t bytes, size_t size)
{
    keep(size, size); /* so that the span stays */
    hide(size);
    lose(bytes, BLOCK);
    printf("%02x\n", ((volatile unsigned char *)~hidden)[size - 1]);
}

/* The child leaks, and then the parent does. */
static void split(size_t bytes, size_t size)
{
    int status = 0;
    pid_t child = fork();
    EXPECT(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
    lose(bytes, size);
    if (child == 0)
        _exit(0);
}

static void *lose_share(void *argument)
{
    const size_t *amounts = argument;
    lose(amounts[0], amounts[1]);
    return NULL;
}

static void lose_in_threads(size_t bytes, size_t size)
{
    pthread_t threads[8];
    size_t amounts[] = {bytes / COUNT(threads), size};
    for (int i = 0; i < COUNT(threads); i++)
        threads[i] = start(lose_share, amounts);
    for (int i = 0; i < COUNT(threads); i++)
        join(threads[i]);
}

static void lose_without(int call, size_t bytes, size_t size)
{
    forbid(call, SECCOMP_RET_ERRNO | EPERM);
    lose(bytes, size);
}

static void lose_without_tracker(size_t bytes, size_t size)
{
    lose_without(SYS_userfaultfd, bytes, size);
}

static void lose_without_signals(size_t bytes, size_t size)
{
    start(holder, NULL);
    take(&parked, 1);
    lose_without(SYS_rt_tgsigqueueinfo, bytes, size);
}

static void free_wrongly(size_t bytes, size_t size)
{
    void (*volatile give_back)(void *) = free;
    char *block = block_new(size, 0);
    give_back(&bytes);
    give_back(block + 1);
    give_back(block);
    give_back(block);
}

static const struct step {
    const char *name;
    void (*run)(size_t bytes, size_t size);
} steps[] = {
    {"keep", keep},
    {"leak", lose},
    {"churn", churn},
    {"release", release},
    {"exhaust", exhaust},
    {"age", age},
    {"peek", peek},
    {"fork", split},
    {"leak-in-threads", lose_in_threads},
    {"leak-without-tracker", lose_without_tracker},
    {"leak-without-signals", lose_without_signals},
    {"misuse", free_wrongly},
};

int main(int count, char **arguments)
{
    EXPECT(chdir("/") == 0); /* as a daemon does */
    for (int i = 1; i < count; i++) {
        if (confine(&arguments[i]))
            continue;
        char name[32] = "";
        size_t megabytes = 0;
        size_t size = BLOCK;
        EXPECT(sscanf(arguments[i], "%31[^:]:%zu:%zu", name, &megabytes, &size) >= 1);
        const struct step *step = steps;
        while (strcmp(step->name, name) != 0)
            EXPECT(++step < steps + COUNT(steps));
        step->run(megabytes * MB, size);
    }
    return 0;
}
