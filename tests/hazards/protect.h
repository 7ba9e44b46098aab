/* Ways to alter pages: to share them, or make them inaccessible without losing their contents. */
#pragma once

#include "hazard.h"

#include <sys/shm.h>

enum { PAGE = 4096, GUARD_INSTALL = 102 };
enum { BY_READ_ONLY, BY_NO_ACCESS, BY_EXECUTE_ONLY, BY_KEY, BY_GUARD_BESIDE, WAYS };

/* Attaches a new System V segment, which goes when it is last detached. */
static inline void *segment_new(size_t size, int *id)
{
    *id = shmget(IPC_PRIVATE, size, 0600);
    void *memory = shmat(*id, NULL, 0);
    EXPECT(memory != MAP_FAILED && shmctl(*id, IPC_RMID, NULL) == 0);
    return memory;
}

/* A system call tells whether a page can be read, without a signal. */
static inline bool readable(const void *page)
{
    int ends[2];
    EXPECT(pipe(ends) == 0);
    bool sent = write(ends[1], page, 1) == 1;
    EXPECT(close(ends[0]) == 0 && close(ends[1]) == 0);
    return sent;
}

/* Protects the second of two pages, or puts a guard on the first. Keys and guards are optional. */
static inline void protect(char *pages, int way)
{
    static int key;
    if (way == BY_KEY) {
        key = key ? key : pkey_alloc(0, PKEY_DISABLE_ACCESS);
        EXPECT(pkey_mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE, key) == 0);
    } else if (way == BY_GUARD_BESIDE) {
        EXPECT(madvise(pages, PAGE, GUARD_INSTALL) == 0 || errno == EINVAL);
    } else {
        EXPECT(mprotect(pages + PAGE, PAGE, (int[]){PROT_READ, PROT_NONE, PROT_EXEC}[way]) == 0);
    }
}

/* Each of `regions` has two pages for each way. The only pointers go on the protected ones. */
static inline void leak_while_protected(char *const *regions, int count)
{
    bool was_readable[8 * WAYS];
    for (int i = 0; i < count * WAYS; i++) {
        char *pages = regions[i / WAYS] + (size_t)(i % WAYS) * 2 * PAGE;
        victims_make((slot *)(pages + PAGE), FEW);
        protect(pages, i % WAYS);
        was_readable[i] = readable(pages + PAGE);
    }
    leak_hard(BLOCK);
    for (int i = 0; i < count * WAYS; i++) {
        char *page = regions[i / WAYS] + (size_t)(i % WAYS) * 2 * PAGE + PAGE;
        EXPECT(readable(page) == was_readable[i]);
        EXPECT(pkey_mprotect(page, PAGE, PROT_READ, 0) == 0 ||
               mprotect(page, PAGE, PROT_READ) == 0);
        victims_check((slot *)page, FEW);
    }
}
