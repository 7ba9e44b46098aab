/* Leaks a gigabyte without naming any symbol of genc's, which tempts the linker to drop it. */
#include <string.h>
#include <sys/resource.h>

enum { TEXT_BYTES = 1000, COPIES = 1000000, BOUND_KB = 200 * 1024 };

static char text[TEXT_BYTES];
static char *volatile copy;

int main(void)
{
    memset(text, 'x', sizeof text - 1);
    for (int i = 0; i < COPIES; i++)
        copy = strdup(text);
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) != 0 || usage.ru_maxrss > BOUND_KB;
}
