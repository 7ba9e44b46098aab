/* The program uses libunwind and libelf itself, from a thread that is stopped at any point inside
 * them. Until it loads them, the dynamic loader must not know of either. */
#include "hazard.h"

int main(void)
{
    warm_up(BLOCK);
    EXPECT(!dlopen("libunwind.so.8", RTLD_NOW | RTLD_NOLOAD));
    EXPECT(!dlopen("libelf.so.1", RTLD_NOW | RTLD_NOLOAD));
    void *unwinder = dlopen("libunwind.so.8", RTLD_NOW | RTLD_GLOBAL);
    void *elf = dlopen("libelf.so.1", RTLD_NOW | RTLD_GLOBAL);
    EXPECT(unwinder && elf);
    int (*trace)(void **, int) = (int (*)(void **, int))module_symbol(unwinder, "unw_backtrace");
    void *(*begin)(int, int, void *) = (void *(*)(int, int, void *))module_symbol(elf, "elf_begin");
    int (*error)(void) = (int (*)(void))module_symbol(elf, "elf_errno");

    int self = open("/proc/self/exe", O_RDONLY);
    void *frames[FEW];
    int depth = trace(frames, FEW);
    pthread_t thread = start(leaker, NULL);
    while (leaking()) {
        EXPECT(depth >= 3 && trace(frames, FEW) == depth);
        /* This fails only as long as nobody has called elf_version. */
        EXPECT(!begin(self, 1, NULL) && error() != 0);
        usleep(100);
    }
    join(thread);
    return verdict();
}
