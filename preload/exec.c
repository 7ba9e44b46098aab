/* The exec family. The new program has no handler for genc's signal, so one that is pending, or
 * arrives before its constructor has run, would kill it. posix_spawn and system need nothing:
 * no stop signals their child, in which glibc ignores the signal. */
#include "gc/observe/triggers.h"
#include "preload/next.h"
#include "scan/copy/process_copy.h"
#include "scan/os/signals.h"
#include "scan/stop/world.h"

#include <alloca.h>
#include <stdarg.h>
#include <sys/single_threaded.h>
#include <unistd.h>

/* Returns the action to put back. Requests from outside cannot be held off, only ignored; with
 * threads that could lose a setuid broadcast. */
static struct signal_action begin(const char *path, char *const arguments[])
{
    struct signal_action found = {0};
    triggers_before_exec(path, arguments);
    world_exec_begin();
    process_copy_dismiss();
    if (!__libc_single_threaded || !signals_action(WORLD_SIGNAL, NULL, &found) ||
        !signals_is_caught(&found))
        return (struct signal_action){0};
    signals_action(WORLD_SIGNAL, &(struct signal_action){.handler = (void *)SIG_IGN}, NULL);
    return found;
}

static int failed(struct signal_action action)
{
    if (action.handler)
        signals_action(WORLD_SIGNAL, &action, NULL);
    world_exec_end();
    triggers_after_failed_exec();
    return -1;
}

#define EXEC(name, program, ...)                                                                   \
    __extension__({                                                                                \
        struct signal_action action = begin(program, arguments);                                   \
        NEXT(name)(__VA_ARGS__);                                                                   \
        failed(action);                                                                            \
    })

GENC_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return EXEC(execve, path, path, arguments, environment);
}

GENC_EXPORT int execveat(int directory, const char *path, char *const arguments[],
                         char *const environment[], int flags)
{
    return EXEC(execveat, path, directory, path, arguments, environment, flags);
}

GENC_EXPORT int fexecve(int descriptor, char *const arguments[], char *const environment[])
{
    return EXEC(fexecve, "", descriptor, arguments, environment);
}

GENC_EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return EXEC(execvpe, file, file, arguments, environment);
}

static int exec_path(const char *path, char *const arguments[])
{
    return EXEC(execv, path, path, arguments);
}

static int exec_file(const char *file, char *const arguments[])
{
    return EXEC(execvp, file, file, arguments);
}

GENC_EXPORT int execv(const char *path, char *const arguments[])
{
    return exec_path(path, arguments);
}

GENC_EXPORT int execvp(const char *file, char *const arguments[])
{
    return exec_file(file, arguments);
}

enum list_form { LIST_PATH, LIST_FILE, LIST_WITH_ENVIRONMENT };

/* On the stack, because the caller may be a signal handler or the child of a vfork. */
static int exec_list(enum list_form form, const char *name, const char *first, va_list rest)
{
    va_list counted;
    size_t count = 1;
    va_copy(counted, rest);
    while (va_arg(counted, char *))
        count++;
    va_end(counted);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    if (form == LIST_WITH_ENVIRONMENT)
        return EXEC(execve, name, name, arguments, va_arg(rest, char **));
    return form == LIST_FILE ? exec_file(name, arguments) : exec_path(name, arguments);
}

#define DEFINE_LIST_FORM(function, form)                                                           \
    GENC_EXPORT int function(const char *name, const char *first, ...)                             \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(form, name, first, rest);                                           \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_FORM(execl, LIST_PATH)
DEFINE_LIST_FORM(execlp, LIST_FILE)
DEFINE_LIST_FORM(execle, LIST_WITH_ENVIRONMENT)
