#include "libgc/messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int log_descriptor = STDERR_FILENO;

#define PRINTER(name, descriptor)                                                                  \
    EXPORT __attribute__((format(printf, 1, 2))) void name(const char *format, ...)                \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vdprintf(descriptor, format, arguments);                                                   \
        va_end(arguments);                                                                         \
    }

PRINTER(GC_printf, STDOUT_FILENO)
PRINTER(GC_err_printf, STDERR_FILENO)
PRINTER(GC_log_printf, log_descriptor)

EXPORT void GC_set_log_fd(int descriptor)
{
    log_descriptor = descriptor;
}

static void print_warning(char *format, GC_word argument)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    GC_err_printf(format, argument);
#pragma GCC diagnostic pop
}

static void print_error(const char *message)
{
    if (message)
        GC_err_printf("%s\n", message);
}

static GC_warn_proc warn = print_warning;
EXPORT GC_abort_func GC_on_abort = print_error;
ACCESSORS(GC_warn_proc, warn_proc, warn)
ACCESSORS(GC_abort_func, abort_func, GC_on_abort)

/* NOLINTNEXTLINE(readability-non-const-parameter): the type of the hook */
EXPORT void GC_ignore_warn_proc(UNUSED char *format, UNUSED GC_word argument)
{
}

void messages_warn(const char *format, GC_word argument)
{
    warn((char *)format, argument);
}

/* The program's hook might not show the message. */
void messages_stop(const char *call, const char *problem)
{
    char message[256];
    snprintf(message, sizeof message, "genc: %s: %s", call, problem);
    print_error(message);
    if (GC_on_abort != print_error)
        GC_on_abort(message);
    abort();
}

EXPORT void GC_abort_on_oom(void)
{
    print_error("genc: out of memory");
    GC_on_abort(NULL);
    exit(EXIT_FAILURE);
}
