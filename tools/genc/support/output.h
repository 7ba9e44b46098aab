/* Where a result goes. A file is private to its owner, appears whole or not at all, and takes the
 * place of a link instead of following it. One output is open at a time. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* The errno with which output_open() would fail, or 0, so that a long run is not wasted. */
int output_error(const char *path);
/* The same for a file that is to be appended to, following links. */
int output_append_error(const char *path);

/* Whether each output_open() starts afresh, unlike one of a stream. */
bool output_is_file(const char *path);
bool output_is_terminal(const char *path);

/* `path` may also be "-", /dev/stdout, /dev/stderr, /dev/fd/N, a device, or a pipe of one's own. */
FILE *output_open(const char *path);
/* The same, but a file's mode follows the umask. */
FILE *output_open_public(const char *path);
void output_close(FILE *stream);

/* Opens, writes and closes. */
void output_save(const char *path, const void *content, size_t count);
