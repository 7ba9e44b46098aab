#include "base/check.h"

#include "base/text.h"

#include <stdlib.h>
#include <unistd.h>

void check_failed(const char *file, int line, const char *what)
{
    text_print(STDERR_FILENO, "genc: %s:%d: check failed: %s\n", file, line, what);
    abort();
}
