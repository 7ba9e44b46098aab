/* A producer hands batches of messages to a consumer through a bounded queue. */
#include "workload.h"

#include <semaphore.h>

enum { QUEUE_BATCHES = 64, BATCH_MESSAGES = 512 };

struct message {
    struct message *next;
    void *body;
    uint64_t sequence;
};

static struct message *queue[QUEUE_BATCHES];
static sem_t empty_slots, full_slots;

static void await(sem_t *semaphore)
{
    tick_now();
    while (sem_wait(semaphore) != 0) /* Boehm's stops interrupt it. */
        continue;
    tick_resume();
}

static void produce(struct message **slot, uint64_t *random)
{
    struct message *batch = NULL;
    for (uint32_t i = 0; i < BATCH_MESSAGES; i++) {
        size_t bytes = random_size(random, 16, 5);
        struct message *message = TAKE(sizeof *message);
        *message = (struct message){batch, stamp(TAKE(bytes), bytes, (uint32_t)bytes), i};
        batch = message;
    }
    await(&empty_slots);
    *slot = batch;
    sem_post(&full_slots);
}

static uint64_t consume(struct message **slot)
{
    await(&full_slots);
    struct message *batch = *slot;
    *slot = NULL;
    sem_post(&empty_slots);
    uint64_t sum = 0;
    for (struct message *next; batch; batch = next) {
        next = batch->next;
        sum = mix(sum, batch->sequence + retire(batch->body));
        drop(batch);
    }
    return sum;
}

static uint64_t play_role(size_t thread)
{
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(5000); i > 0; i--) {
        if (thread == 0)
            produce(&queue[i % QUEUE_BATCHES], &random);
        else
            sum += consume(&queue[i % QUEUE_BATCHES]);
    }
    return sum;
}

uint64_t workload_run(void)
{
    sem_init(&empty_slots, 0, QUEUE_BATCHES);
    sem_init(&full_slots, 0, 0);
    return run_threads(2, play_role);
}
