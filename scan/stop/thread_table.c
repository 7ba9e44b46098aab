#include "scan/stop/thread_table.h"

#include "base/hash_map.h"

static struct known_threads threads;
static struct hash_map places; /* from an id to its index plus one */

const struct known_threads *thread_table_all(void)
{
    return &threads;
}

struct known_thread *thread_table_find(pid_t tid)
{
    uint64_t place = hash_map_get(&places, (uint64_t)tid);
    return place ? &threads.items[place - 1] : NULL;
}

static bool append(struct known_thread thread)
{
    return ARRAY_RESERVE(&threads, threads.count + 1) &&
           hash_map_put(&places, (uint64_t)thread.tid, threads.count + 1) &&
           ARRAY_PUSH(&threads, thread);
}

bool thread_table_add(pid_t tid, int name)
{
    struct known_thread *thread = thread_table_find(tid);
    if (!thread)
        return append((struct known_thread){.tid = tid, .name = name});
    if (thread->state == THREAD_GONE)
        *thread = (struct known_thread){.tid = tid};
    thread->name = name;
    return true;
}

/* A thread for which memory is refused is dropped too, and found again by listing /proc. */
void thread_table_drop_gone(void)
{
    size_t count = threads.count, index = 0;
    while (index < count && threads.items[index].state != THREAD_GONE)
        index++;
    if (index == count)
        return;
    hash_map_release(&places);
    threads.count = 0;
    for (index = 0; index < count; index++)
        if (threads.items[index].state != THREAD_GONE)
            append(threads.items[index]);
}
