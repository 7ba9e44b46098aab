#include "tools/genc/support/output.h"

#include "tools/genc/support/fail.h"
#include "tools/genc/support/memory.h"
#include "tools/genc/support/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *destination;
static char *volatile temporary;

__attribute__((noreturn)) static void fail_to_write(const char *path)
{
    fail("cannot write %s: %s", strcmp(path, "-") == 0 ? "standard output" : path, strerror(errno));
}

/* The descriptor that `path` stands for, or -1. */
static int named_descriptor(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        if (strncmp(path, folders[i], strlen(folders[i])) != 0)
            continue;
        char *end;
        const char *digits = path + strlen(folders[i]);
        unsigned long number = strtoul(digits, &end, 10);
        /* No descriptor is as high as INT_MAX, so a bad name fails as a closed one does. */
        return end == digits || *end || number > INT_MAX ? INT_MAX : (int)number;
    }
    return -1;
}

/* Someone else's pipe could have been planted to read the result, so it is replaced like a file. */
static bool is_stream(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 &&
           (S_ISCHR(status.st_mode) || (S_ISFIFO(status.st_mode) && status.st_uid == geteuid()));
}

static char *beside(const char *path, const char *name)
{
    return formatted("%.*s%s", (int)(basename(path) - path), path, name);
}

bool output_is_file(const char *path)
{
    return named_descriptor(path) < 0 && !is_stream(path);
}

static int folder_error(const char *path)
{
    char *folder = beside(path, ".");
    int error = access(folder, W_OK | X_OK) == 0 ? 0 : errno;
    free(folder);
    return error;
}

int output_error(const char *path)
{
    int descriptor = named_descriptor(path);
    if (descriptor >= 0) {
        int flags = fcntl(descriptor, F_GETFL);
        return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? EBADF : 0;
    }
    if (is_stream(path))
        return output_append_error(path);
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT ? folder_error(path) : errno;
    return S_ISDIR(status.st_mode) ? EISDIR : folder_error(path);
}

int output_append_error(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? folder_error(path) : errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return access(path, W_OK) == 0 ? 0 : errno;
}

bool output_is_terminal(const char *path)
{
    return isatty(named_descriptor(path));
}

static void discard_temporary(void)
{
    if (temporary)
        unlink(temporary);
}

static void discard_and_die(int signal_number)
{
    discard_temporary();
    raise(signal_number);
}

static int create_temporary(const char *path)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    struct sigaction action = {.sa_handler = discard_and_die, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
        struct sigaction previous;
        if (sigaction(fatal[i], NULL, &previous) == 0 && previous.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
    }
    static bool is_registered;
    if (!is_registered)
        is_registered = atexit(discard_temporary) == 0;
    temporary = beside(path, ".genc-XXXXXX");
    return mkostemp(temporary, O_CLOEXEC);
}

FILE *output_open(const char *path)
{
    int descriptor = named_descriptor(path);
    if (descriptor >= 0)
        descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    else if (is_stream(path))
        descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    else
        descriptor = create_temporary(path);

    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!stream)
        fail_to_write(path);
    static char buffer[1 << 16];
    setvbuf(stream, buffer, _IOFBF, sizeof buffer);
    __fsetlocking(stream, FSETLOCKING_BYCALLER);
    destination = path;
    progress_clear();
    return stream;
}

FILE *output_open_public(const char *path)
{
    FILE *stream = output_open(path);
    mode_t mask = umask(0);
    umask(mask);
    if (temporary && fchmod(fileno(stream), DEFFILEMODE & ~mask) != 0)
        fail_to_write(path);
    return stream;
}

void output_close(FILE *stream)
{
    progress_clear();
    if (ferror(stream) || fclose(stream) != 0 || (temporary && rename(temporary, destination) != 0))
        fail_to_write(destination);
    char *name = temporary;
    temporary = NULL;
    free(name);
}

void output_save(const char *path, const void *content, size_t count)
{
    FILE *stream = output_open(path);
    fwrite(content, 1, count, stream);
    output_close(stream);
}
