#include "base/options.h"

#include "base/range.h"
#include "base/sys.h"
#include "base/text.h"

#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PREFIX "GENC_"
#define SIZE_LIMIT (1024 * GIB)

struct options options = {
    .survivor_ratio = 8,
    .tenure_age = 4,
    .large_bytes = 256 * KIB,
    .quarantine_bytes = 32 * MIB,
    .huge_pages = 1,
    .stacks = STACKS_AUTO,
    .stack_depth = 64,
    .snapshot_keep = 16,
};

enum option_type { OPTION_SIZE, OPTION_NUMBER, OPTION_CHOICE, OPTION_PATH };

#define SIZE(field, low) OPTION_SIZE, &options.field, low, SIZE_LIMIT, NULL
#define NUMBER(field, low, high) OPTION_NUMBER, &options.field, low, high, NULL
#define CHOICE(field, words) OPTION_CHOICE, &options.field, 0, 0, words
#define PATH(field, accepted) OPTION_PATH, options.field, 0, 0, accepted

static const struct option {
    const char *name;
    enum option_type type;
    void *value;
    size_t low, high;
    const char *accepted; /* a choice's words are in the order of their values */
} table[] = {
    {"GENC_RECLAIM", CHOICE(reclaim, "cautious|eager|never")},
    {"GENC_FREE", CHOICE(free, "now|defer")},
    {"GENC_LOG", PATH(log, "stderr or a path")},
    {"GENC_COLLECT_EVERY", SIZE(collect_every_bytes, 1)},
    {"GENC_VERIFY", CHOICE(verify, "0|1")},
    {"GENC_NURSERY", SIZE(nursery_bytes, 64 * KIB)},
    {"GENC_SURVIVOR_RATIO", NUMBER(survivor_ratio, 1, 1024)},
    {"GENC_TENURE_AGE", NUMBER(tenure_age, 1, 15)},
    {"GENC_LARGE", SIZE(large_bytes, 1)},
    {"GENC_MIN_HEAP", SIZE(min_heap_bytes, 0)},
    {"GENC_MAX_HEAP", SIZE(max_heap_bytes, MIB)},
    {"GENC_QUARANTINE", SIZE(quarantine_bytes, 0)},
    {"GENC_HUGE_PAGES", CHOICE(huge_pages, "0|1")},
    {"GENC_MARKERS", NUMBER(markers, 1, 8)},
    {"GENC_TRACKER", CHOICE(tracker, "auto|always|none")},
    {"GENC_SCANNER", CHOICE(scanner, "auto|portable")},
    {"GENC_CYCLES", CHOICE(cycles, "auto|full|minor|sliced|cloned")},
    {"GENC_LEAKS", PATH(leaks, "stderr or a path")},
    {"GENC_SUPPRESSIONS", PATH(suppressions, "a path")},
    {"GENC_STACKS", CHOICE(stacks, "none|sampled|all|auto")},
    {"GENC_STACK_DEPTH", NUMBER(stack_depth, 1, 256)},
    {"GENC_PROFILE", CHOICE(profile, "0|1")},
    {"GENC_SNAPSHOT_DIR", PATH(snapshot_dir, "a directory")},
    {"GENC_SNAPSHOT_EVERY", NUMBER(snapshot_every_seconds, 1, 1000000)},
    {"GENC_SNAPSHOT_DETAIL", CHOICE(snapshot_detail, "all|lost")},
    {"GENC_SNAPSHOT_KEEP", NUMBER(snapshot_keep, 1, 1000000)},
};

struct slice {
    const char *start;
    size_t length;
};

static struct slice trim(const char *text)
{
    static const char blanks[] = " \t\r\n";
    struct slice slice = {text + strspn(text, blanks), 0};
    slice.length = strlen(slice.start);
    while (slice.length && strchr(blanks, slice.start[slice.length - 1]))
        slice.length--;
    return slice;
}

static bool parse_number(const struct option *option, struct slice text)
{
    size_t value = 0;
    size_t i = 0;
    for (; i < text.length && text.start[i] >= '0' && text.start[i] <= '9'; i++) {
        value = value * 10 + (size_t)(text.start[i] - '0');
        if (value > option->high)
            return false;
    }
    if (i == 0)
        return false;
    static const char suffixes[] = "kKmMgG";
    const char *suffix = i + 1 == text.length ? strchr(suffixes, text.start[i]) : NULL;
    unsigned shift = 0;
    if (suffix && option->type == OPTION_SIZE)
        shift = 10 * (1 + (unsigned)(suffix - suffixes) / 2);
    else if (i != text.length)
        return false;
    if (value > option->high >> shift || value << shift < option->low)
        return false;
    *(size_t *)option->value = value << shift;
    return true;
}

static bool parse_choice(const struct option *option, struct slice text)
{
    const char *word = option->accepted;
    for (size_t index = 0;; index++) {
        size_t length = strcspn(word, "|");
        if (length == text.length && strncmp(word, text.start, length) == 0) {
            *(size_t *)option->value = index;
            return true;
        }
        if (!word[length])
            return false;
        word += length + 1;
    }
}

/* A relative path is made absolute now, since the program may change its directory. */
static bool parse_path(const struct option *option, struct slice text)
{
    char directory[OPTION_PATH_BYTES] = "";
    bool is_stderr = text.length == 6 && strncmp(text.start, "stderr", 6) == 0;
    bool relative = text.length && !is_stderr && text.start[0] != '/';
    if (relative && sys_failed(sys_call(SYS_getcwd, directory, sizeof directory)))
        return false;
    /* The directory's name is text, not a pattern. */
    size_t length = strlen(directory) + relative + text.length;
    for (const char *at = directory; *at; at++)
        length += *at == '%';
    if (length >= OPTION_PATH_BYTES)
        return false;
    char *out = option->value;
    for (const char *at = directory; *at; at++) {
        if (*at == '%')
            *out++ = '%';
        *out++ = *at;
    }
    text_format(out, text.length + 2, "%s%.*s", relative ? "/" : "", (int)text.length, text.start);
    return true;
}

static bool parse(const struct option *option, const char *value)
{
    if (option->type == OPTION_CHOICE)
        return parse_choice(option, trim(value));
    if (option->type == OPTION_PATH)
        return parse_path(option, trim(value));
    return parse_number(option, trim(value));
}

static const struct option *find(struct slice name)
{
    for (const struct option *option = table; option < table + GENC_COUNT(table); option++)
        if (strlen(option->name) == name.length && !strncmp(option->name, name.start, name.length))
            return option;
    return NULL;
}

bool options_set(const char *name, const char *value)
{
    const struct option *option = find(trim(name));
    return option && parse(option, value);
}

static void describe(const struct option *option, char *out, size_t capacity)
{
    if (option->type == OPTION_NUMBER)
        text_format(out, capacity, "a whole number from %zu to %zu", option->low, option->high);
    else if (option->type == OPTION_SIZE)
        text_format(out, capacity, "a size from %zu%s to %zuG, in bytes or with K, M or G",
                    option->low >= KIB ? option->low / KIB : option->low,
                    option->low >= KIB ? "K" : "", option->high / GIB);
    else if (option->type == OPTION_PATH)
        text_format(out, capacity, "%s of under %d bytes", option->accepted, OPTION_PATH_BYTES);
    else
        text_format(out, capacity, "%s", option->accepted);
}

bool options_describe(const char *name, char *out, size_t capacity)
{
    const struct option *option = find(trim(name));
    if (option)
        describe(option, out, capacity);
    return option != NULL;
}

const char *options_path(const char *name)
{
    const struct option *option = find(trim(name));
    return option && option->type == OPTION_PATH ? option->value : NULL;
}

static GENC_COLD void complain(const char *setting, const struct option *option)
{
    char shown[80];
    text_format(shown, sizeof shown, "%s", setting);
    for (char *at = shown; *at; at++)
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~')
            *at = '?';

    char line[1024];
    size_t room = sizeof line - 1;
    size_t length = text_format(line, room, "genc: ignoring %s: %s", shown,
                                option ? "expected " : "unknown name; the options are");
    if (option)
        describe(option, line + length, room - length);
    for (size_t i = 0; !option && i < GENC_COUNT(table); i++)
        length += text_format(line + length, room - length, " %s", table[i].name);
    length = strlen(line);
    line[length++] = '\n';
    sys_call(SYS_write, STDERR_FILENO, line, length);
}

void options_read(char *const *environment)
{
    if (getauxval(AT_SECURE))
        return;
    for (; *environment; environment++) {
        const char *setting = *environment;
        if (setting[0] != PREFIX[0] || strncmp(setting, PREFIX, strlen(PREFIX)) != 0)
            continue;
        struct slice name = {setting, strcspn(setting, "=")};
        const char *value = setting + name.length + (setting[name.length] == '=');
        const struct option *option = find(name);
        /* An empty value is how shells and unit files unset a variable. */
        if (!option || (*value && !parse(option, value)))
            complain(setting, option);
    }
}

void options_init(void)
{
    /* The loader's record of the initial stack: argc, the arguments, NULL, the environment. */
    extern char **__libc_stack_end; /* NOLINT(bugprone-reserved-identifier) */
    options_read(environ ? environ : __libc_stack_end + (uintptr_t)__libc_stack_end[0] + 2);
}

void options_expand_path(const char *pattern, char *path, size_t capacity)
{
    size_t length = text_format(path, capacity, "%s", "");
    for (; *pattern; pattern++) {
        bool is_pid = pattern[0] == '%' && pattern[1] == 'p';
        pattern += is_pid || (pattern[0] == '%' && pattern[1] == '%');
        if (is_pid)
            length += text_format(path + length, capacity - length, "%ld", sys_call(SYS_getpid));
        else
            length += text_format(path + length, capacity - length, "%c", *pattern);
    }
}
