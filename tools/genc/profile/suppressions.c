#include "tools/genc/profile/suppressions.h"

#include "tools/genc/profile/names.h"
#include "tools/genc/profile/pattern.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/printable.h"
#include "tools/genc/support/progress.h"
#include "tools/genc/support/strings.h"

#include <errno.h>
#include <fcntl.h>

enum { MAX_FILE_MIB = 4 };

/* These return NULL, or what is wrong, for the caller to free. */

static char *parse_line(suppressions *rules, char *line)
{
    const char *kind = string_trim(strsep(&line, ":"));
    if (!line || strcasecmp(kind, "leak") != 0)
        return formatted("expected leak:PATTERN, a # comment or Valgrind's {, not '%.60s'", kind);
    const char *pattern = string_trim(line);
    if (!*pattern)
        return xstrdup("leak: needs a pattern");
    ARRAY_PUSH(*rules, (struct suppression){.pattern = printable(pattern)});
    return NULL;
}

static char *parse_braces(suppressions *rules, char **rest, size_t *number)
{
    struct valgrind_rule rule = {0};
    const char *expected = valgrind_read(&rule, rest, number);
    if (!expected && rule.kinds)
        ARRAY_PUSH(*rules, (struct suppression){.valgrind = rule});
    else
        valgrind_free(&rule);
    return expected ? formatted("expected %s", expected) : NULL;
}

static char *parse(suppressions *rules, char *text, size_t *number)
{
    char *wrong = NULL;
    for (char *line; !wrong && (line = string_take_line(&text));) {
        ++*number;
        line = string_trim(line);
        if (strcmp(line, "{") == 0)
            wrong = parse_braces(rules, &text, number);
        else if (*line && *line != '#')
            wrong = parse_line(rules, line);
    }
    return wrong;
}

void suppressions_read(suppressions *rules, const char *path)
{
    bytes file = {0};
    size_t limit = (size_t)MAX_FILE_MIB << 20, number = 0;
    if (!bytes_read_file(&file, AT_FDCWD, path, limit + 1))
        fail_usage("cannot read %s: %s", path, strerror(errno));
    if (file.count > limit)
        fail_usage("%s is larger than the limit of %d MiB for suppressions", path, MAX_FILE_MIB);
    if (strlen(file.items) != file.count)
        fail_usage("%s holds NUL bytes; save suppressions as UTF-8 text", path);
    const char *wrong = parse(rules, file.items, &number);
    if (wrong)
        fail_usage("%s:%zu: %s", path, number, wrong);
    free(file.items);
}

void suppressions_free(suppressions *rules)
{
    ARRAY_EACH (rule, *rules) {
        free(rule->pattern);
        valgrind_free(&rule->valgrind);
    }
    free(rules->items);
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static void add_program_rules(suppressions *rules, const struct process *process)
{
    ARRAY_EACH (rule, *rules)
        if (is_same_text(rule->program_rules, process->suppressions))
            return;
    size_t first = rules->count, number = 0;
    char *text = xstrdup(process->suppressions), *wrong = parse(rules, text, &number);
    if (wrong)
        notice("line %zu of __lsan_default_suppressions in %s: %s", number, process->executable,
               wrong);
    for (size_t i = first; i < rules->count; i++)
        rules->items[i].program_rules = process->suppressions;
    free(wrong);
    free(text);
}

struct matcher {
    suppressions *rules;
    const struct profile *profile;
    /* Stacks share most of their locations, so each is compared with the patterns once. This holds
     * 1 + the index of the first rule that matches it, or 0 until then. */
    size_t *by_location;
};

static size_t next_pattern(const suppressions *rules, size_t from, const struct location *location)
{
    for (; from < rules->count; from++) {
        const char *pattern = rules->items[from].pattern;
        if (pattern && (pattern_matches_location(pattern, location) ||
                        pattern_matches_allocator(pattern, location)))
            break;
    }
    return from;
}

static bool applies(const struct suppression *rule, const struct process *process)
{
    return !rule->program_rules || is_same_text(rule->program_rules, process->suppressions);
}

static struct suppression *find_rule(struct matcher *matcher, const struct share *share,
                                     enum amount_kind kind)
{
    suppressions *rules = matcher->rules;
    const struct process *process = &matcher->profile->processes.items[share->process];
    for (size_t i = 0; i < share->site->depth; i++) {
        const struct location *location = share->site->stack[i];
        size_t *first = &matcher->by_location[location->index];
        if (!*first)
            *first = 1 + next_pattern(rules, 0, location);
        for (size_t k = *first - 1; k < rules->count; k = next_pattern(rules, k + 1, location))
            if (applies(&rules->items[k], process))
                return &rules->items[k];
    }
    ARRAY_EACH (rule, *rules)
        if ((rule->valgrind.kinds >> kind & 1) && applies(rule, process) &&
            valgrind_matches(&rule->valgrind, share->site))
            return rule;
    return NULL;
}

static void suppress(struct suppression *rule, struct share *share, enum amount_kind kind,
                     struct snapshot_amount amount)
{
    amount_add(&rule->matched, share_take(share, kind, amount));
}

/* Returns a rule if all the share's lost blocks are now roots, or are reached from those that are.
 */
static struct suppression *suppress_share(struct matcher *matcher, struct share *share)
{
    struct suppression *first = NULL;
    bool has_direct = share->amounts[AMOUNT_DIRECT].blocks;
    for (enum amount_kind kind = 0; kind <= AMOUNT_ENCODED; kind++) {
        struct suppression *rule =
            share->amounts[kind].blocks ? find_rule(matcher, share, kind) : NULL;
        if (!rule)
            continue;
        suppress(rule, share, kind, share->amounts[kind]);
        if (kind == (has_direct ? AMOUNT_DIRECT : AMOUNT_INDIRECT))
            first = rule;
    }
    return first;
}

static void suppress_what_is_reached(struct profile *profile, struct suppression *const *by_share)
{
    struct suppression **by_set = XCNEWVEC(struct suppression *, profile->sets.count);
    for (size_t i = 0; i < profile->sets.count; i++) {
        const struct share_set *set = &profile->sets.items[i];
        by_set[i] = set->share == NO_SHARE ? NULL : by_share[set->share];
        for (size_t k = 0; !by_set[i] && k < ARRAY_SIZE(set->subsets); k++)
            by_set[i] = set->subsets[k] == NO_SHARE ? NULL : by_set[set->subsets[k]];
    }
    ARRAY_EACH (reached, profile->reached) {
        struct share *share = &profile->shares.items[reached->share];
        if (by_set[reached->set]) {
            suppress(by_set[reached->set], share, AMOUNT_DIRECT, reached->direct);
            suppress(by_set[reached->set], share, AMOUNT_INDIRECT, reached->indirect);
        }
    }
    free(by_set);
}

void suppressions_apply(suppressions *rules, struct profile *profile)
{
    ARRAY_EACH (process, profile->processes)
        if (process->suppressions && !process->is_left_out)
            add_program_rules(rules, process);
    if (!rules->count)
        return;
    ARRAY_EACH (share, profile->shares)
        if (amount_has_any(share->amounts, AMOUNT_ENCODED))
            names_want_site(share->site);
    names_resolve(profile);

    struct matcher matcher = {rules, profile, XCNEWVEC(size_t, profile->locations.count)};
    struct suppression **by_share = XCNEWVEC(struct suppression *, profile->shares.count);
    for (size_t i = 0; i < profile->shares.count; i++) {
        progress_show("matching suppressions", i, profile->shares.count);
        by_share[i] = suppress_share(&matcher, &profile->shares.items[i]);
    }
    suppress_what_is_reached(profile, by_share);
    free(by_share);
    free(matcher.by_location);
}
