/* Formatting for code that runs inside malloc or a stop, where stdio may not be used.
 * Understands %s, %c, %d, %u and %x, the l and z sizes, a zero-padded width, %.*s and %%. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* Truncates to fit, always terminates, and returns the length written. */
__attribute__((format(printf, 3, 0))) size_t text_vformat(char *buffer, size_t capacity,
                                                          const char *format, va_list arguments);
__attribute__((format(printf, 3, 4))) size_t text_format(char *buffer, size_t capacity,
                                                         const char *format, ...);

/* Writes at most 511 bytes with one system call. */
__attribute__((format(printf, 2, 3))) void text_print(int descriptor, const char *format, ...);

/* Skips blanks, reads digits in base 8, 10 or 16 (lower case), and leaves `*cursor` after them. */
uint64_t text_scan_number(const char **cursor, unsigned base);

/* What follows `prefix` at the start of `text`, or NULL. */
const char *text_after(const char *text, const char *prefix);

/* What follows `label` on the first line that starts with it, or NULL. */
const char *text_field(const char *text, const char *label);

/* Terminates and returns the line at `*rest`, and moves `*rest` past it. NULL at the end. */
char *text_cut_line(char **rest);
