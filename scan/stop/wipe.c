#include "scan/stop/wipe.h"

#include "base/compiler.h"
#include "base/range.h"
#include "scan/stop/context.h"

#include <string.h>

GENC_NOINLINE void wipe_shallow(void)
{
    char dead[KIB];
    explicit_bzero(dead, sizeof dead);
    context_clear_scratch();
}

/* Deep enough for the frame of the signal that stops a thread. */
GENC_NOINLINE void wipe_deep(void)
{
    char dead[16 * KIB];
    explicit_bzero(dead, sizeof dead);
    context_clear_scratch();
}
