/* An editor: each keystroke makes a new copy of a line, the old one joins a bounded undo history,
 * and now and then the whole text is joined for saving. */
#include "workload.h"

#include <string.h>

enum { LINE_COUNT = 50000, UNDO_COUNT = 10000, LINE_MAX_BYTES = 160, SAVE_ONE_IN = 100000 };

static char *lines[LINE_COUNT], *undo[UNDO_COUNT];

static char *with_letter(const char *line, uint64_t *random)
{
    size_t length = line ? strlen(line) : 0;
    if (length + 1 >= LINE_MAX_BYTES)
        length = random_below(random, length);
    char *longer = TAKE(length + 2);
    if (length)
        memcpy(longer, line, length);
    longer[length] = (char)('a' + random_below(random, 26));
    longer[length + 1] = '\0';
    return longer;
}

static uint64_t save(void)
{
    size_t bytes = 1;
    for (size_t i = 0; i < LINE_COUNT; i++)
        bytes += lines[i] ? strlen(lines[i]) : 0;
    char *text = TAKE(bytes), *end = text;
    *end = '\0';
    for (size_t i = 0; i < LINE_COUNT; i++) {
        end = stpcpy(end, lines[i] ? lines[i] : "");
        tick();
    }
    uint64_t sum = bytes + (uint8_t)text[bytes / 2];
    drop(text);
    return sum;
}

uint64_t workload_run(void)
{
    uint64_t random = 1, sum = 0;
    size_t cursor = 0;
    for (size_t i = scaled(4000000); i > 0; i--) {
        if (random_below(&random, 20) == 0)
            cursor = random_below(&random, LINE_COUNT);
        drop(undo[i % UNDO_COUNT]);
        undo[i % UNDO_COUNT] = lines[cursor];
        lines[cursor] = with_letter(lines[cursor], &random);
        if (i % SAVE_ONE_IN == 1)
            sum = mix(sum, save());
        tick();
    }
    return sum;
}
