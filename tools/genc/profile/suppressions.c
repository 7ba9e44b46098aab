#include "tools/genc/profile/suppressions.h"

#include "tools/genc/profile/names.h"
#include "tools/genc/profile/pattern.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/printable.h"
#include "tools/genc/support/progress.h"

#include <errno.h>
#include <fcntl.h>

enum { MAX_FILE_MIB = 4 };

/* Editors and web pages leave these around text: blanks, no-break spaces, byte order marks. */
static const char *const blanks[] = {" ", "\t", "\f", "\v", "\u00a0", "\u200b", "\ufeff"};

/* The length of the blank that `text` starts with, or ends with. */
static size_t blank_bytes(const char *text, size_t length, bool at_end)
{
    for (size_t i = 0; i < ARRAY_SIZE(blanks); i++) {
        size_t count = strlen(blanks[i]);
        if (count <= length && memcmp(at_end ? text + length - count : text, blanks[i], count) == 0)
            return count;
    }
    return 0;
}

static char *trim(char *text)
{
    size_t length = strlen(text), count;
    while ((count = blank_bytes(text, length, true)))
        length -= count;
    text[length] = '\0';
    for (; (count = blank_bytes(text, length, false)); length -= count)
        text += count;
    return text;
}

static void read_line(suppressions *rules, char *line, const char *path, size_t number)
{
    line = trim(line);
    if (!*line || *line == '#')
        return;
    char *rest = line;
    const char *kind = trim(strsep(&rest, ":"));
    if (!rest || strcasecmp(kind, "leak") != 0)
        fail_usage("%s:%zu: expected leak:PATTERN or a # comment, not '%.60s'", path, number, kind);
    const char *pattern = trim(rest);
    if (!*pattern)
        fail_usage("%s:%zu: leak: needs a pattern", path, number);
    ARRAY_PUSH(*rules, (struct suppression){.pattern = printable(pattern)});
}

void suppressions_read(suppressions *rules, const char *path)
{
    bytes file = {0};
    size_t limit = (size_t)MAX_FILE_MIB << 20;
    if (!bytes_read_file(&file, AT_FDCWD, path, limit + 1))
        fail_usage("cannot read %s: %s", path, strerror(errno));
    if (file.count > limit)
        fail_usage("%s is larger than the limit of %d MiB for suppressions", path, MAX_FILE_MIB);
    if (strlen(file.items) != file.count)
        fail_usage("%s holds NUL bytes; save suppressions as UTF-8 text", path);

    size_t number = 1;
    for (char *line = file.items; *line; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        read_line(rules, line, path, number);
        line = next;
    }
    free(file.items);
}

/* Stacks share most of their locations, so each is compared with the rules once. */
struct verdict {
    bool known;
    struct suppression *rule;
};

static struct suppression *find_rule(suppressions *rules, const struct site *site,
                                     struct verdict *verdicts)
{
    for (size_t i = 0; i < site->depth; i++) {
        struct verdict *verdict = &verdicts[site->stack[i]->index];
        for (size_t k = 0; !verdict->known && !verdict->rule && k < rules->count; k++)
            if (pattern_matches_location(rules->items[k].pattern, site->stack[i]))
                verdict->rule = &rules->items[k];
        verdict->known = true;
        if (verdict->rule)
            return verdict->rule;
    }
    return NULL;
}

static void suppress(struct suppression *rule, struct snapshot_amount *from,
                     struct snapshot_amount amount)
{
    if (amount.bytes > from->bytes || amount.blocks > from->blocks)
        amount = *from;
    amount_add(&rule->matched, amount);
    amount_add(from, amount_negated(amount));
}

void suppressions_apply(suppressions *rules, struct profile *profile)
{
    if (!rules->count)
        return;
    ARRAY_EACH (site, profile->sites)
        if (amount_lost((*site)->amounts).blocks)
            names_want_site(*site);
    names_resolve(profile);

    struct verdict *verdicts = XCNEWVEC(struct verdict, profile->locations.count);
    struct suppression **site_rules = XCNEWVEC(struct suppression *, profile->sites.count);
    for (size_t i = 0; i < profile->sites.count; i++) {
        progress_show("matching suppressions", i, profile->sites.count);
        struct site *site = profile->sites.items[i];
        if (amount_lost(site->amounts).blocks)
            site_rules[i] = find_rule(rules, site, verdicts);
        for (int kind = 0; site_rules[i] && kind < AMOUNT_LIVE; kind++)
            suppress(site_rules[i], &site->amounts[kind], site->amounts[kind]);
    }
    ARRAY_EACH (loss, profile->losses) {
        struct suppression *rule = site_rules[loss->direct_site->index];
        if (rule)
            suppress(rule, &loss->site->amounts[AMOUNT_INDIRECT], loss->amount);
    }
    free(site_rules);
    free(verdicts);
}
