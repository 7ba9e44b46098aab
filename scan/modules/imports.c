#include "scan/modules/imports.h"

#include "base/own.h"
#include "base/range.h"
#include "base/sys.h"

#include <string.h>
#include <sys/mman.h>

/* Each block starts with its size. */
enum { HEADER_BYTES = 16 };

static void *private_malloc(size_t bytes)
{
    size_t *header = bytes < GIB ? own_alloc(HEADER_BYTES + bytes) : NULL;
    if (!header)
        return NULL;
    *header = HEADER_BYTES + bytes;
    return (char *)header + HEADER_BYTES;
}

static void *private_calloc(size_t count, size_t size)
{
    size_t bytes = 0;
    return __builtin_mul_overflow(count, size, &bytes) ? NULL : private_malloc(bytes);
}

static void private_free(void *block)
{
    if (!block)
        return;
    size_t *header = (size_t *)((char *)block - HEADER_BYTES);
    own_free(header, *header);
}

/* Flags are not looked at: with no descriptors, every mapping is anonymous. */
static void *private_mmap(void *hint, size_t bytes)
{
    void *memory = hint ? NULL : own_map(bytes);
    return memory ? memory : MAP_FAILED;
}

static long private_munmap(void *memory, size_t bytes)
{
    own_unmap(memory, bytes);
    return 0;
}

static long private_syscall(long number, void *address, size_t bytes)
{
    if (number == SYS_mmap)
        return (long)private_mmap(address, bytes);
    return number == SYS_munmap ? private_munmap(address, bytes) : -1;
}

/* The loader stores a module's only block where its number would be. */
static uintptr_t private_tls_address(const uintptr_t module_and_offset[2])
{
    return module_and_offset[0] + module_and_offset[1];
}

static int *private_errno(void)
{
    static int number;
    return &number;
}

/* Also sysconf, which is asked nothing else. */
static long page_bytes(void)
{
    return PAGE_BYTES;
}

static long succeed(void)
{
    return 0;
}

static long refuse(void)
{
    return -1;
}

typedef void any_function(void);
#define IMPORT(name, function)                                                                     \
    {                                                                                              \
#name, (any_function *)(function)                                                          \
    }

static const struct {
    char name[24];
    any_function *function;
} imports[] = {
    IMPORT(malloc, private_malloc),
    IMPORT(calloc, private_calloc),
    IMPORT(free, private_free),
    IMPORT(mmap, private_mmap),
    IMPORT(munmap, private_munmap),
    IMPORT(syscall, private_syscall),
    IMPORT(__tls_get_addr, private_tls_address),
    IMPORT(__errno_location, private_errno),
    IMPORT(getpagesize, page_bytes),
    IMPORT(sysconf, page_bytes),
    IMPORT(memcpy, memcpy),
    IMPORT(memmove, memmove),
    IMPORT(memset, memset),
    IMPORT(memcmp, memcmp),
    IMPORT(getenv, succeed),
    IMPORT(sigfillset, succeed),
    IMPORT(sigprocmask, succeed),
    IMPORT(pthread_sigmask, succeed),
    IMPORT(pthread_mutex_init, succeed),
    IMPORT(pthread_mutex_lock, succeed),
    IMPORT(pthread_mutex_unlock, succeed),
    IMPORT(pthread_rwlock_init, succeed),
    IMPORT(pthread_rwlock_rdlock, succeed),
    IMPORT(pthread_rwlock_wrlock, succeed),
    IMPORT(pthread_rwlock_unlock, succeed),
    IMPORT(pthread_rwlock_destroy, succeed),
    IMPORT(pipe2, refuse),
    IMPORT(close, refuse),
    IMPORT(mincore, refuse),
    IMPORT(msync, refuse),
};

uintptr_t imports_find(const char *name)
{
    for (size_t i = 0; i < GENC_COUNT(imports); i++)
        if (strcmp(imports[i].name, name) == 0)
            return (uintptr_t)imports[i].function;
    return 0;
}
