/* A small process has little of the library resident. */
/* skip-modes: glibc verify asserting untracked */
#include "hazard.h"

enum { CODE_LIMIT_KB = 192 };

int main(void)
{
    for (size_t size = 1; size < 4096; size *= 2)
        free(realloc(block_new(size + 8, size), 3 * size));
    char line[512];
    long code_kb = 0, kb;
    bool is_code = false;
    FILE *file = fopen("/proc/self/smaps", "r");
    EXPECT(file);
    while (fgets(line, sizeof line, file)) {
        if (strchr(line, '-'))
            is_code = strstr(line, " r-xp ") && strstr(line, "/libgenc");
        else if (is_code && sscanf(line, "Rss: %ld", &kb) == 1)
            code_kb += kb;
    }
    if (!code_kb || code_kb > CODE_LIMIT_KB)
        fail(BEHAVIOUR, "%ld KiB of code are resident: see cmake/layout.txt", code_kb);
    return verdict();
}
