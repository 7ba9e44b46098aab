/* jump_buffers BYTES
 * Leaks blocks of that size beside a few jmp_bufs, whose pointers glibc combines with a key. */
#include "tests/hazards/hazard.h"

#include <setjmp.h>

enum { BUFFERS = 6 };

jmp_buf buffers[BUFFERS];
static void *volatile sink;

static OPAQUE void fill_buffer(size_t index)
{
    sink = __builtin_alloca(16 * (index + 1));
    EXPECT(setjmp(buffers[index]) == 0);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    size_t bytes = strtoul(argv[1], NULL, 0);
    for (size_t i = 0; i < BUFFERS; i++)
        fill_buffer(i);
    for (size_t i = 0; i < LEAK_BYTES / bytes; i++) {
        sink = malloc(bytes);
        EXPECT(sink);
        memset(sink, 1, bytes);
    }
    return verdict();
}
