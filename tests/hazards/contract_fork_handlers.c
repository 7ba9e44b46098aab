/* Fork handlers allocate, and take a lock that another thread holds while it is in malloc. One set
 * is registered before any library has started. */
/* skip-modes: untracked */
#include "hazard.h"

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static int held_count;

static void allocate(void)
{
    free(block_new(MB / 2, 0));
    leak(BLOCK, MB / 4);
}

static void prepare(void)
{
    pthread_mutex_lock(&locks[held_count++]);
    allocate();
}

static void finish(void)
{
    allocate();
    pthread_mutex_unlock(&locks[--held_count]);
}

static void register_handlers(void)
{
    EXPECT(pthread_atfork(prepare, finish, finish) == 0);
}

__attribute__((section(".preinit_array"), used)) static void (*first)(void) = register_handlers;

static void *allocate_under(void *lock)
{
    while (leaking()) {
        pthread_mutex_lock(lock);
        allocate();
        fflush(NULL);
        pthread_mutex_unlock(lock);
        sleep_until(now_ms() + 1);
    }
    return NULL;
}

int main(void)
{
    slot local[FEW];
    victims_make(local, FEW);
    register_handlers();
    pthread_t threads[] = {start(allocate_under, &locks[0]), start(allocate_under, &locks[1])};
    for (int round = 0; round < 40; round++) {
        int status = 0;
        pid_t child = fork();
        if (child == 0) {
            leak(BLOCK, round % 10 ? MB : 40 * MB);
            victims_check(local, FEW);
            _exit(victims_damaged ? CORRUPT : 0);
        }
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
    STORE(leak_over, 1);
    for (int i = 0; i < COUNT(threads); i++)
        join(threads[i]);
    return verdict();
}
