#include "tools/genc/support/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { KIB = 1024, EASILY_READ_BYTES = 100000 };

struct words units_count(int64_t count, const char *noun)
{
    struct words words;
    snprintf(words.text, sizeof words.text, "%" PRId64 " %s%s", count, noun,
             count == 1 || count == -1 ? "" : "s");
    return words;
}

struct words units_size(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    int unit = 0;
    for (; fabs(value) >= KIB; unit++)
        value /= KIB;
    struct words words;
    snprintf(words.text, sizeof words.text, "%.*f %s", unit > 0, value, units[unit]);
    return words;
}

struct words units_round_size(int64_t bytes)
{
    struct words words = units_size(bytes);
    char *point = strstr(words.text, ".0 ");
    if (point)
        memmove(point, point + 2, strlen(point + 2) + 1);
    return words;
}

struct words units_amount(int64_t bytes, int64_t blocks)
{
    struct words words;
    if (bytes > -EASILY_READ_BYTES && bytes < EASILY_READ_BYTES)
        snprintf(words.text, sizeof words.text, "%.32s in %.32s", units_count(bytes, "byte").text,
                 units_count(blocks, "block").text);
    else
        snprintf(words.text, sizeof words.text, "%" PRId64 " bytes (%.16s) in %.32s", bytes,
                 units_size(bytes).text, units_count(blocks, "block").text);
    return words;
}

void units_write(FILE *out, uint64_t number)
{
    char digits[20];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    while (count)
        putc_unlocked(digits[--count], out);
}
