/* What the library does when it is loaded, and around a fork. Allocation works before any of it. */
#include "gc/alloc.h"
#include "gc/collect/collect.h"
#include "scan/descriptor.h"
#include "scan/roots.h"

#include <pthread.h>

static void after_fork_in_parent(void)
{
    collect_after_fork(false);
}

static void after_fork_in_child(void)
{
    descriptor_drop_all();
    collect_after_fork(true);
}

__attribute__((constructor)) static void start(void)
{
    alloc_init();
    pthread_atfork(collect_before_fork, after_fork_in_parent, after_fork_in_child);
    roots_init();
}
