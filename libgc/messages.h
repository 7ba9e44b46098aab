/* Warnings and fatal errors, which go through the program's hooks. */
#pragma once

#include "libgc/layer.h"

/* `format` takes `argument` as an unsigned long. */
void messages_warn(const char *format, GC_word argument);

/* Ends the program, with a message that names the call. */
__attribute__((noreturn)) void messages_stop(const char *call, const char *problem);

EXPORT void GC_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
