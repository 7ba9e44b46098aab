/* A report as a SARIF 2.1.0 log, for code scanning. Results are written one at a time. */
#include "tools/genc/profile/fingerprint.h"
#include "tools/genc/profile/names.h"
#include "tools/genc/render/render.h"
#include "tools/genc/render/values.h"
#include "tools/genc/render/wording.h"
#include "tools/genc/support/strings.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

/* The rules before RULE_BAD_FREE are the kinds of amount. */
enum { RULE_BAD_FREE = AMOUNT_LIVE + 1, RULE_WARNING, RULES = RULE_WARNING + WARNING_KINDS };

static const struct {
    const char *id, *level, *description;
} rules[RULES] = {
    [AMOUNT_DIRECT] = {"direct-leak", "error", "Nothing points to these blocks"},
    [AMOUNT_INDIRECT] = {"indirect-leak", "warning", "Only lost blocks point to these blocks"},
    [AMOUNT_RECLAIMED] = {"reclaimed-leak", "error", "These blocks were lost, and reclaimed"},
    [AMOUNT_ENCODED] = {"encoded-pointer", "note", "Only an encoded pointer holds these blocks"},
    [AMOUNT_KNOWN] = {"known-leak", "note", "This leak is in the baseline"},
    [AMOUNT_LIVE] = {"still-reachable", "note", "The program still points to these blocks"},
    [RULE_BAD_FREE] = {"bad-free", "error", "A double free, or a free of no allocated block"},
    [RULE_WARNING + WARNING_INCOMPLETE] = {"incomplete", "error", "Something was not checked"},
    [RULE_WARNING + WARNING_SIGNAL] = {"fatal-signal", "warning", "A process died of a signal"},
    [RULE_WARNING + WARNING_IMPRECISE] = {"imprecise", "warning", "Leaks may have been missed"},
};

struct sarif {
    FILE *out;
    const struct report *report;
    char *root; /* ends in a slash */
    size_t results;
};

/* Code scanning wants paths from the top of the repository. */
static char *find_source_root(void)
{
    char *here = getcwd(NULL, 0), *root = NULL;
    for (char *end = here ? strchr(here, '\0') : NULL; end && !root;
         end = memrchr(here, '/', (size_t)(end - here))) {
        char *marker = formatted("%.*s/.git", (int)(end - here), here);
        if (access(marker, F_OK) == 0)
            root = formatted("%.*s/", (int)(end - here), here);
        free(marker);
    }
    root = root ?: formatted("%s/", here && here[1] ? here : "");
    free(here);
    return root;
}

static json_t *uri_value(const char *path)
{
    char *uri = xmalloc(sizeof "file://" + 3 * strlen(path));
    char *end = stpcpy(uri, *path == '/' ? "file://" : "");
    for (const unsigned char *at = (const void *)path; *at; at++)
        end += sprintf(end, isalnum(*at) || strchr("/-._~+", *at) ? "%c" : "%%%02X", *at);
    json_t *value = json_string(uri);
    free(uri);
    return value;
}

/* Brackets would read as links, and braces as placeholders. Frees `text`. */
static json_t *message_value(char *text)
{
    char *escaped = xmalloc(2 * strlen(text) + 1), *end = escaped;
    for (const char *at = text; *at; *end++ = *at++)
        if (strchr("[]{}", *at))
            *end++ = strchr("[]", *at) ? '\\' : *at;
    json_t *value = json_pack("{ss%}", "text", escaped, (size_t)(end - escaped));
    free(escaped);
    free(text);
    return value;
}

static json_t *file_location(const struct sarif *sarif, const char *path, unsigned line)
{
    bool is_inside = string_starts(path, sarif->root);
    json_t *artifact =
        json_pack("{so ss*}", "uri", uri_value(path + (is_inside ? strlen(sarif->root) : 0)),
                  "uriBaseId", is_inside ? "SRCROOT" : NULL);
    return json_pack("{s{so so*}}", "physicalLocation", "artifactLocation", artifact, "region",
                     line ? json_pack("{sI}", "startLine", (json_int_t)line) : NULL);
}

static json_t *frame_location(const struct sarif *sarif, const struct location *location,
                              const struct frame *frame)
{
    const char *path = frame->file ?: location->module ? location->module->path : NULL;
    json_t *value = path ? file_location(sarif, path, frame->line) : json_object();
    json_object_set_new(value, "logicalLocations",
                        json_pack("[{ss ss}]", "fullyQualifiedName",
                                  names_function(location, frame), "kind", "function"));
    return value;
}

static void add_stack(const struct sarif *sarif, json_t *result, const char *title,
                      const struct site *site)
{
    if (!site->depth)
        return;
    json_t *calls = json_array();
    for (size_t i = 0; i < site->depth; i++) {
        const struct location *location = site->stack[i];
        ARRAY_EACH (frame, location->frames)
            if (!frame->startup)
                json_array_append_new(
                    calls, json_pack("{so ss*}", "location", frame_location(sarif, location, frame),
                                     "module", location->module ? location->module->path : NULL));
    }
    json_array_append_new(json_object_get(result, "stacks"),
                          json_pack("{s{ss} so}", "message", "text", title, "frames", calls));
}

/* A result without a stack is placed in the program's file. Frees `text`. */
static json_t *result_value(const struct sarif *sarif, int rule, char *text,
                            const struct site *site, const struct process *process)
{
    struct named_frame own = site ? names_own_frame(site) : (struct named_frame){0};
    json_t *location = own.frame ? frame_location(sarif, own.location, own.frame)
                                 : file_location(sarif, process ? process->executable : ".", 0);
    json_t *result = json_pack("{ss si ss so s[o] s[]}", "ruleId", rules[rule].id, "ruleIndex",
                               rule, "level", rules[rule].level, "message", message_value(text),
                               "locations", location, "stacks");
    if (own.frame)
        json_object_set_new(
            result, "partialFingerprints",
            json_pack("{so}", "gencStack/v1",
                      json_sprintf("%016" PRIx64 ":%08" PRIx32, fingerprint_of_site(site).names,
                                   fingerprint_code(site))));
    return result;
}

static void write_result(struct sarif *sarif, json_t *result)
{
    fputs(sarif->results++ ? ",\n" : "\n", sarif->out);
    values_write(sarif->out, result, JSON_COMPACT);
}

/* Frees both. */
static char *sentence(char *what, const struct site *site, char *processes)
{
    struct named_frame own = names_own_frame(site);
    char *text = formatted("%s%s%s, in %s.", what, own.frame ? ", from " : "",
                           own.frame ? names_short(own.location, own.frame) : "", processes);
    free(what);
    free(processes);
    return text;
}

static void write_entry(struct sarif *sarif, const struct entry *entry)
{
    const struct profile *profile = sarif->report->profile;
    const struct site *site = entry->site, *direct = site->direct_site;
    char *text = sentence(wording_entry(entry), site, wording_entry_processes(profile, entry));
    const struct process *first =
        &profile->processes.items[profile_share(profile, site->first_share)->process];
    json_t *result = result_value(sarif, (int)entry->kind, text, site, first);
    add_stack(sarif, result, "Allocated here", site);
    if (entry->kind == AMOUNT_INDIRECT && direct && direct != site)
        add_stack(sarif, result, "The direct leak to fix was allocated here", direct);
    if (sarif->report->options->baseline.path && entry->kind <= AMOUNT_RECLAIMED)
        json_object_set_new(result, "baselineState", json_string("new"));
    json_t *properties = json_pack("{so}", "site", values_site_id(site));
    json_object_set_new(result, "properties", values_add_amount(properties, "", entry->amount));
    write_result(sarif, result);
}

static void write_bad_free(struct sarif *sarif, const struct bad_free_group *group)
{
    const struct profile *profile = sarif->report->profile;
    const struct bad_free *bad = group->first;
    char *text =
        sentence(wording_bad_free(group), bad->call, wording_bad_free_processes(profile, group));
    json_t *result = result_value(sarif, RULE_BAD_FREE, text, bad->call,
                                  &profile->processes.items[bad->process]);
    add_stack(sarif, result, "Freed here", bad->call);
    add_stack(sarif, result, "Allocated here", bad->allocation);
    write_result(sarif, result);
}

static json_t *run_value(const struct sarif *sarif)
{
    json_t *described = json_array(), *notifications = json_array();
    for (int rule = 0; rule < RULES; rule++)
        json_array_append_new(described,
                              json_pack("{ss s{ss} s{ss}}", "id", rules[rule].id,
                                        "shortDescription", "text", rules[rule].description,
                                        "defaultConfiguration", "level", rules[rule].level));
    ARRAY_EACH (warning, sarif->report->warnings.all)
        json_array_append_new(
            notifications, json_pack("{ss so}", "level", rules[RULE_WARNING + warning->kind].level,
                                     "message", message_value(xstrdup(warning->text))));
    return json_pack("{s{s{ss ss so}} s{s{so}} s[{sb so}] s{ss}}", "tool", "driver", "name", "genc",
                     "version", GENC_VERSION, "rules", described, "originalUriBaseIds", "SRCROOT",
                     "uri", uri_value(sarif->root), "invocations", "executionSuccessful",
                     sarif->report->is_complete, "toolExecutionNotifications", notifications,
                     "properties", "verdict", sarif->report->verdict);
}

void sarif_write_report(FILE *out, const struct report *report)
{
    static const enum list_kind lists[] = {LIST_LEAKS, LIST_ENCODED, LIST_REACHABLE};
    struct sarif sarif = {.out = out, .report = report, .root = find_source_root()};
    fputs("{\"$schema\":\"https://json.schemastore.org/sarif-2.1.0.json\",\"version\":\"2.1.0\","
          "\"runs\":[{",
          out);
    values_write(out, run_value(&sarif), JSON_COMPACT | JSON_EMBED);
    fputs(",\n\"results\":[", out);
    ARRAY_EACH (group, report->bad_frees)
        write_bad_free(&sarif, group);
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        ARRAY_EACH (entry, report->lists[lists[i]].entries)
            write_entry(&sarif, entry);
    ARRAY_EACH (warning, report->warnings.all)
        write_result(&sarif, result_value(&sarif, RULE_WARNING + (int)warning->kind,
                                          xstrdup(warning->text), NULL, warning->process));
    fputs("]}]}\n", out);
    free(sarif.root);
}
