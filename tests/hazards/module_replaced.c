/* A module takes the place of an unloaded one, and calls malloc from the same address as a wrapper
 * with a large frame did. To step over that frame would now run off the top of the stack. */
/* skip-modes: untracked */
#ifdef MODULE
/* The hazard makes its second module by changing the two sizes in a copy of the file. */
__asm__(".text\n"
        ".globl wrapper\n"
        ".type wrapper, @function\n"
        "wrapper:\n"
        "  sub $296, %rsp\n"
        "  call malloc@PLT\n"
        "  add $296, %rsp\n"
        "  ret\n");
#else
#include "surroundings.h"

#include <ucontext.h>

static void *(*wrapper)(size_t);
static volatile size_t request_bytes = 100;
static slot kept;

static void allocate(void)
{
    kept = wrapper(request_bytes);
}

static void shrink_frame(char *file, size_t bytes, const char *instruction)
{
    char *found = memmem(file, bytes, instruction, 7);
    EXPECT(found);
    memcpy(found + 3, &(uint32_t){8}, sizeof(uint32_t));
}

static void *open_with_small_frame(void)
{
    char path[4096];
    snprintf(path, sizeof path, "%s.so", program_invocation_name);
    static char file[MB];
    ssize_t bytes = read(open(path, O_RDONLY), file, sizeof file);
    EXPECT(bytes > 0);
    shrink_frame(file, (size_t)bytes, "\x48\x81\xec\x28\x01\0\0");
    shrink_frame(file, (size_t)bytes, "\x48\x81\xc4\x28\x01\0\0");
    int copy = memfd_create("module", 0);
    EXPECT(write(copy, file, (size_t)bytes) == bytes);
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    return dlopen(path, RTLD_NOW);
}

int main(void)
{
    static ucontext_t outer, inner;
    char *stack = map_private(2 * MB);
    EXPECT(mprotect(stack + MB, MB, PROT_NONE) == 0);
    void *module = module_open();
    wrapper = module_symbol(module, "wrapper");
    allocate();
    EXPECT(dlclose(module) == 0 && (module = open_with_small_frame()));
    EXPECT(module_symbol(module, "wrapper") == wrapper);

    EXPECT(getcontext(&inner) == 0);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = MB};
    inner.uc_link = &outer;
    makecontext(&inner, allocate, 0);
    EXPECT(swapcontext(&outer, &inner) == 0 && kept);
    return verdict();
}
#endif
