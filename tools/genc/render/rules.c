/* A report's leaks as a suppression file. LeakSanitizer's rules name one function, wherever in a
 * stack it is. So where that would be main(), a wrapper of malloc or nameless code, and would hide
 * the leaks to come as well, the rule is in Valgrind's form, which names the whole stack. */
#include "tools/genc/profile/names.h"
#include "tools/genc/render/render.h"
#include "tools/genc/render/wording.h"

/* NULL if no such rule is narrow enough. A pattern cannot hold a literal $. */
static char *function_rule(const struct site *site)
{
    const struct frame *own = names_own_frame(site).frame;
    if (!own->function || own->startup || own->owner == OWNER_RUNTIME ||
        strcmp(own->function, "main") == 0 || owner_is_allocator(own->short_name) ||
        strchr(own->function, '$'))
        return NULL;
    return formatted("leak:^%s$\n", own->function);
}

static char *stack_rule(const struct site *site)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        xmalloc_failed(sizeof(FILE));
    struct named_frame own = names_own_frame(site);
    valgrind_write(out, own.frame->short_name ?: "nameless code", site);
    fclose(out);
    return text;
}

void rules_write_report(FILE *out, const struct report *report)
{
    fprintf(out, "# %s\n", report->verdict);
    ARRAY_EACH (warning, report->warnings.all)
        fprintf(out, "# Warning: %s\n", warning->text);
    if (report->bad_frees.count)
        fputs("# Bad frees cannot be suppressed.\n", out);
    ARRAY_EACH (entry, report->lists[LIST_ENCODED].entries) {
        char *what = wording_entry(entry);
        fprintf(out, "# %s. These need no rule.\n", what);
        free(what);
    }

    htab_t written = htab_create(0, htab_hash_string, htab_eq_string, free);
    ARRAY_EACH (leak, report->lists[LIST_LEAKS].entries) {
        /* What a suppressed block leads to goes with it. */
        const struct site *site = leak->site, *direct = site->direct_site;
        if (leak->kind == AMOUNT_INDIRECT && direct && direct->amounts[AMOUNT_DIRECT].blocks &&
            !report->lists[LIST_LEAKS].omitted)
            continue;
        char *what = wording_entry(leak), *where = wording_entry_processes(report->profile, leak);
        fprintf(out, "\n# %s, in %s\n", what, where);
        free(what);
        free(where);
        if (!site->depth) {
            fputs("# No rule can match it, since no stack was recorded.\n", out);
            continue;
        }
        char *rule = function_rule(site) ?: stack_rule(site);
        void **slot = htab_find_slot(written, rule, INSERT);
        fputs(*slot ? "# A rule above matches it.\n" : rule, out);
        free(*slot);
        *slot = rule;
    }
    htab_delete(written);
}
