/* Another library is preloaded after genc. It must still see each call that genc only observes. */
/* skip-modes: verify untracked */
#define CALLS(X)                                                                                   \
    X(prctl) X(madvise) X(mprotect) X(pkey_mprotect) X(munmap) X(mlock) X(ioctl) X(syscall)

#ifdef MODULE
#include <dlfcn.h>

typedef long call(long, long, long, long, long, long);

#define DEFINE(name)                                                                               \
    int seen_##name;                                                                               \
    call wrap_##name __asm__(#name);                                                               \
    long wrap_##name(long a, long b, long c, long d, long e, long f)                               \
    {                                                                                              \
        seen_##name++;                                                                             \
        return ((call *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f);                                \
    }

CALLS(DEFINE)
#else
#include "surroundings.h"

#include <sys/ioctl.h>

#define EXPECT_SEEN(name) EXPECT(*(int *)module_symbol(RTLD_DEFAULT, "seen_" #name) == 1);

int main(int count, char **arguments)
{
    if (count == 1)
        start_again_with_module(arguments);
    void *page = map_private(1);
    EXPECT(prctl(PR_GET_DUMPABLE) >= 0 && madvise(page, 1, MADV_DONTNEED) == 0);
    EXPECT(mlock(page, 0) == 0 && mprotect(page, 1, PROT_READ) == 0);
    EXPECT(pkey_mprotect(page, 1, PROT_READ, -1) == 0);
    EXPECT(syscall(SYS_madvise, page, 1, MADV_NORMAL) == 0 && munmap(page, 1) == 0);
    EXPECT(ioctl(-1, FIOCLEX) == -1 && errno == EBADF);
    CALLS(EXPECT_SEEN)
    return verdict();
}
#endif
