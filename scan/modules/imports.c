#include "scan/modules/imports.h"

#include "base/own.h"
#include "base/range.h"
#include "base/sys.h"
#include "scan/modules/symbol.h"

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

static void *private_realloc(void *block, size_t bytes)
{
    void *moved = private_malloc(bytes);
    if (moved && block) {
        size_t old_bytes = *(size_t *)((char *)block - HEADER_BYTES) - HEADER_BYTES;
        memcpy(moved, block, GENC_MIN(old_bytes, bytes));
        private_free(block);
    }
    return moved;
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

static long private_once(int *is_done, void (*run)(void))
{
    if (!*is_done) {
        *is_done = 1;
        run();
    }
    return 0;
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
    IMPORT(realloc, private_realloc),
    IMPORT(free, private_free),
    IMPORT(mmap, private_mmap),
    IMPORT(munmap, private_munmap),
    IMPORT(syscall, private_syscall),
    IMPORT(__tls_get_addr, private_tls_address),
    IMPORT(__errno_location, private_errno),
    IMPORT(getpagesize, page_bytes),
    IMPORT(sysconf, page_bytes),
    IMPORT(pthread_once, private_once),
    IMPORT(pipe2, refuse),
    IMPORT(close, refuse),
    IMPORT(mincore, refuse),
    IMPORT(msync, refuse),
};

/* In these lists, a name that ends in "_" stands for all that start with it. */

/* libc's own will do: they take no lock, allocate nothing and keep no state. */
static const char pure[] =
    "bcmp bsearch bzero explicit_bzero memccpy memchr memcmp memcpy memmem memmove mempcpy memrchr "
    "memset rawmemchr stpcpy stpncpy strcat strchr strchrnul strcmp strcpy strcspn strlcat strlcpy "
    "strlen strncat strncmp strncpy strnlen strpbrk strrchr strspn strstr __memcmpeq __memcpy_ "
    "__memmove_ __mempcpy_ __memset_ __stpcpy_ __strcat_ __strcpy_ __strncat_ __strncpy_ ";

/* There is nothing for these to do, and they return 0. Every tree is empty, since tsearch is not
 * provided. Signals are blocked already. The copies are never unloaded. */
static const char idle[] =
    "getenv secure_getenv tdestroy tfind tdelete sigemptyset sigfillset sigprocmask "
    "pthread_sigmask pthread_mutex_ pthread_mutexattr_ pthread_rwlock_ pthread_rwlockattr_ "
    "pthread_spin_ pthread_key_ pthread_setspecific __cxa_atexit __register_atfork ";

static bool is_listed(const char *list, const char *name)
{
    for (const char *end; (end = strchr(list, ' ')); list = end + 1) {
        size_t length = (size_t)(end - list);
        if (strncmp(list, name, length) == 0 && (end[-1] == '_' || !name[length]))
            return true;
    }
    return false;
}

uintptr_t imports_find(const char *name)
{
    for (size_t i = 0; i < GENC_COUNT(imports); i++)
        if (strcmp(imports[i].name, name) == 0)
            return (uintptr_t)imports[i].function;
    if (is_listed(idle, name))
        return (uintptr_t)succeed;
    return is_listed(pure, name) ? (uintptr_t)symbol_in_libc(name) : 0;
}
