#include "scan/modules/imprecision.h"

#include "base/compiler.h"
#include "base/text.h"

#include <string.h>

static char lasting[300]; /* only grows, and its last byte stays 0 */
static const char *passing;

const char *modules_imprecision(void)
{
    return GENC_LOAD(lasting[0]) ? lasting : GENC_LOAD(passing);
}

void imprecision_add(const char *format, ...)
{
    size_t used = strlen(lasting);
    if (used)
        used += text_format(lasting + used, sizeof lasting - used, "; ");
    va_list arguments;
    va_start(arguments, format);
    text_vformat(lasting + used, sizeof lasting - used, format, arguments);
    va_end(arguments);
}

void imprecision_set_passing(const char *reason)
{
    GENC_STORE(passing, reason);
}
