/* The command's own messages and exit statuses. Messages go to standard error as printable text. */
#pragma once

enum {
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_LEAKS = 23,
    /* As env(1) and the shells have them, so that they differ from a program's own statuses. */
    STATUS_CANNOT_CHECK = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
};

__attribute__((format(printf, 1, 2))) void notice(const char *format, ...);

/* Prints the message and exits with STATUS_FAILED, or with what fail_use_status() chose. */
__attribute__((format(printf, 1, 2), noreturn)) void fail(const char *format, ...);
void fail_use_status(int status);

/* The same with STATUS_USAGE, for a mistake on the command line. */
__attribute__((format(printf, 1, 2), noreturn)) void fail_usage(const char *format, ...);
