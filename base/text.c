#include "base/text.h"

#include "base/sys.h"

#include <string.h>

struct output {
    char *next, *last;
};

static void put(struct output *output, char character)
{
    if (output->next < output->last)
        *output->next++ = character;
}

static void put_string(struct output *output, const char *string, size_t limit)
{
    for (size_t i = 0; i < limit && string[i]; i++)
        put(output, string[i]);
}

static void put_number(struct output *output, unsigned long value, unsigned radix, size_t width)
{
    char digits[20];
    size_t count = 0;
    do {
        digits[count++] = "0123456789abcdef"[value % radix];
        value /= radix;
    } while (value);
    for (; width > count; width--)
        put(output, '0');
    while (count)
        put(output, digits[--count]);
}

size_t text_vformat(char *buffer, size_t capacity, const char *format, va_list arguments)
{
    struct output output = {buffer, buffer + capacity - 1};
    for (; *format; format++) {
        if (*format != '%' || *++format == '%') {
            put(&output, *format);
            continue;
        }
        size_t width = 0;
        size_t limit = SIZE_MAX;
        for (; *format >= '0' && *format <= '9'; format++)
            width = width * 10 + (size_t)(*format - '0');
        if (strncmp(format, ".*", 2) == 0) {
            limit = (size_t)va_arg(arguments, int);
            format += 2;
        }
        bool wide = *format == 'l' || *format == 'z';
        format += wide;
        if (*format == 's') {
            put_string(&output, va_arg(arguments, const char *), limit);
        } else if (*format == 'c') {
            put(&output, (char)va_arg(arguments, int));
        } else if (*format == 'd') {
            long value = wide ? va_arg(arguments, long) : (long)va_arg(arguments, int);
            if (value < 0)
                put(&output, '-');
            put_number(&output, value < 0 ? -(unsigned long)value : (unsigned long)value, 10,
                       width);
        } else {
            unsigned long value = wide ? va_arg(arguments, unsigned long)
                                       : (unsigned long)va_arg(arguments, unsigned);
            put_number(&output, value, *format == 'x' ? 16 : 10, width);
        }
    }
    *output.next = '\0';
    return (size_t)(output.next - buffer);
}

size_t text_format(char *buffer, size_t capacity, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = text_vformat(buffer, capacity, format, arguments);
    va_end(arguments);
    return length;
}

void text_print(int descriptor, const char *format, ...)
{
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    size_t length = text_vformat(line, sizeof line, format, arguments);
    va_end(arguments);
    sys_call(SYS_write, descriptor, line, length);
}

uint64_t text_scan_number(const char **cursor, unsigned base)
{
    const char *next = *cursor;
    while (*next == ' ' || *next == '\t')
        next++;
    uint64_t value = 0;
    for (;; next++) {
        unsigned digit = (unsigned)(*next >= 'a' ? *next - 'a' + 10 : *next - '0');
        if (digit >= base || (digit > 9 && *next < 'a'))
            break;
        value = value * base + digit;
    }
    *cursor = next;
    return value;
}

const char *text_after(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix) {
        text++;
        prefix++;
    }
    return *prefix ? NULL : text;
}

const char *text_field(const char *text, const char *label)
{
    for (const char *found = text; (found = strstr(found, label)); found++)
        if (found == text || found[-1] == '\n')
            return found + strlen(label);
    return NULL;
}

char *text_cut_line(char **rest)
{
    char *line = *rest;
    if (!*line)
        return NULL;
    char *end = strchrnul(line, '\n');
    *rest = end + (*end != '\0');
    *end = '\0';
    return line;
}
