#include "tools/genc/support/fail.h"

#include "tools/genc/support/memory.h"
#include "tools/genc/support/printable.h"
#include "tools/genc/support/progress.h"

#include <stdarg.h>
#include <stdio.h>

static int failure_status = STATUS_FAILED;

__attribute__((format(printf, 1, 0))) static void print(const char *format, va_list arguments)
{
    char *raw = vformatted(format, arguments);
    char *message = printable(raw);
    progress_clear();
    fprintf(stderr, "genc: %s\n", message);
    free(message);
    free(raw);
}

void notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
    exit(failure_status);
}

void fail_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
    exit(STATUS_USAGE);
}

void fail_use_status(int status)
{
    failure_status = status;
}
