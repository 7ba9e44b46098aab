/* A threaded program that is linked with genc, for under_valgrind_test.py. With an argument, it
 * also makes a mistake of its own after collecting. */
#include <genc.h>

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : (void)(puts("failed: " #condition), exit(2)))

enum { NODES = 500, GARBAGE_BYTES = 4000, ROUNDS = 2, PIPE_BYTES = 1 << 18 };

struct node {
    struct node *next;
    long value;
};

static int wake_ends[2], data_ends[2];
static pthread_barrier_t ready;

static struct node *make_list(void)
{
    struct node *head = NULL;
    for (long value = 0; value < NODES; value++) {
        struct node *node = genc_malloc(sizeof *node);
        *node = (struct node){head, value};
        head = node;
        memset(genc_malloc_atomic(GARBAGE_BYTES), 1, GARBAGE_BYTES);
    }
    return head;
}

static void check_list(const struct node *node)
{
    for (long value = NODES; value--; node = node->next)
        EXPECT(node && genc_size(node) && node->value == value);
}

static void *hold_while_polling(void *unused)
{
    struct node *list = make_list();
    pthread_barrier_wait(&ready);
    EXPECT(poll(&(struct pollfd){wake_ends[0], POLLIN, 0}, 1, 600000) == 1);
    check_list(list);
    return unused;
}

static void *write_much(void *unused)
{
    static const char data[PIPE_BYTES];
    pthread_barrier_wait(&ready);
    EXPECT(write(data_ends[1], data, sizeof data) == sizeof data);
    close(data_ends[1]);
    return unused;
}

int main(int count, char **arguments)
{
    (void)arguments;
    pthread_t poller = 0, writer = 0;
    EXPECT(pipe(wake_ends) == 0 && pipe(data_ends) == 0);
    pthread_barrier_init(&ready, NULL, 3);
    pthread_create(&poller, NULL, hold_while_polling, NULL);
    pthread_create(&writer, NULL, write_much, NULL);
    struct node **holder = malloc(2 * sizeof(struct node *)); /* Memcheck's, and half unwritten */
    holder[0] = make_list();
    pthread_barrier_wait(&ready);
    for (int round = 0; round < ROUNDS; round++) {
        usleep(10000);
        genc_collect();
        check_list(make_list());
    }
    check_list(holder[0]);
    EXPECT(genc_counter_get(GENC_RECLAIMED_BYTES) > NODES * GARBAGE_BYTES);
    for (char buffer[4096]; read(data_ends[0], buffer, sizeof buffer) > 0;)
        continue;
    close(wake_ends[1]);
    pthread_join(poller, NULL);
    pthread_join(writer, NULL);
    if (count > 1)
        (void)!write(STDOUT_FILENO, holder + 1, 1);
    free(holder);
    puts("intact");
    return 0;
}
