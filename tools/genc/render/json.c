/* Results as JSON. jansson writes every string; the brackets and numbers of the long arrays are
 * written here, so that a large result streams and each frame and process is encoded once. */
#include "tools/genc/profile/fingerprint.h"
#include "tools/genc/render/render.h"
#include "tools/genc/render/values.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/units.h"

#include <inttypes.h>

struct document {
    FILE *out;
    const struct profile *profile;
    char **frames; /* by location */
};

/* Consumes `members`, and leaves the object open. */
static void begin_object(struct document *document, bool is_first, json_t *members)
{
    fputs(is_first ? "{" : ",\n{", document->out);
    values_write(document->out, members, JSON_EMBED);
}

/* Consumes `value`. Without its brackets. */
static char *encoded(json_t *value)
{
    char *text = json_dumps(value, JSON_EMBED);
    json_decref(value);
    return text;
}

static struct document begin_document(FILE *out, const struct profile *profile, json_t *members)
{
    struct document document = {out, profile, XCNEWVEC(char *, profile->locations.count)};
    begin_object(&document, true, members);
    return document;
}

static void begin_array(struct document *document, const char *key)
{
    fputs(",\n\"", document->out);
    fputs(key, document->out);
    fputs("\": [", document->out);
}

/* Closes the last array too. */
static void end_document(struct document *document)
{
    fputs("]}\n", document->out);
    for (size_t i = 0; i < document->profile->locations.count; i++)
        free(document->frames[i]);
    free(document->frames);
}

static void write_stack(struct document *document, const char *key, const struct site *site)
{
    begin_array(document, key);
    for (size_t i = 0; i < site->depth; i++) {
        char **text = &document->frames[site->stack[i]->index];
        if (!*text)
            *text = encoded(values_frames(site->stack[i]));
        fputs(i ? ",\n  " : "\n  ", document->out);
        fputs(*text, document->out);
    }
    fputc(']', document->out);
}

static void end_with_stack(struct document *document, const char *key, const struct site *site)
{
    write_stack(document, key, site);
    fputc('}', document->out);
}

static json_t *site_value(const struct site *site, const char *prefix,
                          struct snapshot_amount amount)
{
    return values_add_amount(json_pack("{so}", "site", values_site_id(site)), prefix, amount);
}

/* Readers take numbers as signed, and only a damaged snapshot has larger ones. */
static void write_amount(FILE *out, struct snapshot_amount amount)
{
    fputs(", \"bytes\": ", out);
    units_write(out, amount.bytes & INT64_MAX);
    fputs(", \"blocks\": ", out);
    units_write(out, amount.blocks & INT64_MAX);
}

static void write_entry(struct document *document, const struct entry *entry,
                        char *const *processes)
{
    FILE *out = document->out;
    const struct site *site = entry->site;
    fprintf(out, "{\"site\": \"%08" PRIx32 "\", \"kind\": \"%s\", \"code_hash\": \"%08" PRIx32 "\"",
            site->id, values_amount_names[entry->kind], fingerprint_code(site));
    write_amount(out, entry->amount);
    if (entry->kind == AMOUNT_INDIRECT && site->direct_site)
        fprintf(out, ", \"direct_site\": \"%08" PRIx32 "\"", site->direct_site->id);
    if (entry->grown_from)
        fprintf(out, ", \"grown_from_blocks\": %" PRIu64, entry->grown_from);
    if (entry->kind == AMOUNT_ENCODED) {
        fputs(", ", out);
        values_write(out, json_pack("{ss?}", "encoding", site->encodings), JSON_EMBED);
    }
    fputs(",\n\"processes\": [", out);
    const char *opening = "{";
    EACH_SHARE (share, document->profile, site) {
        if (!share->amounts[entry->kind].blocks)
            continue;
        fputs(opening, out);
        fputs(processes[share->process], out);
        write_amount(out, share->amounts[entry->kind]);
        fputc('}', out);
        opening = ", {";
    }
    fputc(']', out);
    end_with_stack(document, "stack", site);
}

void json_write_report(FILE *out, const struct report *report)
{
    static const char *const keys[LISTS] = {
        [LIST_LEAKS] = "leaks",        [LIST_KNOWN] = "known_leaks",
        [LIST_ENCODED] = "encoded",    [LIST_REACHABLE] = "reachable",
        [LIST_PEAK] = "peak",          [LIST_ALLOCATED] = "allocated",
        [LIST_TEMPORARY] = "temporary"};
    const struct profile *profile = report->profile;
    struct document document = begin_document(out, profile, values_summary(report));
    char **processes = XCNEWVEC(char *, profile->processes.count + 1);
    for (size_t i = 0; i < profile->processes.count; i++)
        processes[i] = encoded(values_process_name(&profile->processes.items[i]));
    for (enum list_kind kind = 0; kind < LISTS; kind++) {
        const struct listing *list = &report->lists[kind];
        if (!list->is_shown)
            continue;
        fprintf(out, ",\n\"omitted_%s\": %zu", keys[kind], list->omitted);
        begin_array(&document, keys[kind]);
        ARRAY_EACH (entry, list->entries) {
            fputs(entry == list->entries.items ? "" : ",\n", out);
            write_entry(&document, entry, processes);
        }
        fputc(']', out);
    }
    freeargv(processes);
    begin_array(&document, "bad_frees");
    ARRAY_EACH (group, report->bad_frees) {
        begin_object(&document, group == report->bad_frees.items, values_bad_free(profile, group));
        write_stack(&document, "stack", group->first->call);
        end_with_stack(&document, "allocation_stack", group->first->allocation);
    }
    end_document(&document);
}

static json_t *with_changes(json_t *object, const struct snapshot_amount *amounts)
{
    values_add_amount(object, "lost", amount_lost(amounts));
    values_add_amount(object, "encoded", amounts[AMOUNT_ENCODED]);
    return values_add_amount(object, "reachable", amounts[AMOUNT_LIVE]);
}

void json_write_growth(FILE *out, const struct growth *growth)
{
    json_t *summary = json_pack("{sf sI}", "elapsed_seconds", clock_seconds(growth->elapsed_ns),
                                "omitted_sites", (json_int_t)growth->omitted_sites);
    struct document document =
        begin_document(out, growth->profile, with_changes(summary, growth->totals));
    begin_array(&document, "sites");
    ARRAY_EACH (grown, growth->sites) {
        json_t *members = site_value(grown->site, "growth", grown->measured);
        json_t *processes = json_array();
        ARRAY_EACH (process, grown->processes)
            json_array_append_new(processes, values_process_name(*process));
        json_object_set_new(members, "processes", processes);
        begin_object(&document, grown == growth->sites.items,
                     with_changes(members, grown->site->amounts));
        end_with_stack(&document, "stack", grown->site);
    }
    end_document(&document);
}

static json_t *root_value(const struct root *root)
{
    static const char *const kinds[SNAPSHOT_ROOT_KINDS] = {[SNAPSHOT_ROOT_REGISTERS] = "registers",
                                                           [SNAPSHOT_ROOT_STACK] = "stack",
                                                           [SNAPSHOT_ROOT_TLS] = "tls",
                                                           [SNAPSHOT_ROOT_MODULE] = "global",
                                                           [SNAPSHOT_ROOT_MAPPING] = "mapping",
                                                           [SNAPSHOT_ROOT_KERNEL] = "kernel",
                                                           [SNAPSHOT_ROOT_IGNORED] = "ignored"};
    json_t *value =
        json_pack("{ss sI so* ss* so}", "kind", kinds[root->kind], "pid", (json_int_t)root->pid,
                  "tid", root->tid ? json_integer(root->tid) : NULL, "name",
                  *root->name ? root->name : NULL, "address", values_hex(root->address));
    const struct location *location = root->location;
    if (location && location->is_data) {
        json_object_set_new(value, "symbol", json_pack("s?", location->frames.items->function));
        json_object_set_new(value, "module", json_string(location->module->path));
        json_object_set_new(value, "offset", values_hex(location->address));
    } else if (location) {
        json_object_set_new(value, "frames", values_frames(location));
    }
    return value;
}

static void write_path(struct document *document, bool is_first, const struct path *path)
{
    begin_object(document, is_first, json_pack("{so}", "root", root_value(path->root)));
    begin_array(document, "steps");
    for (size_t i = 0; i < path->steps.count; i++) {
        const struct step *step = &path->steps.items[i];
        json_t *members = site_value(step->site, "held", step->held);
        begin_object(document, i == 0, values_add_amount(members, "retained", step->retained));
        end_with_stack(document, "stack", step->site);
    }
    fputs("]}", document->out);
}

void json_write_retention(FILE *out, const struct retention *retention)
{
    json_t *summary = json_pack("{sI}", "omitted_sites", (json_int_t)retention->omitted_sites);
    struct document document = begin_document(out, retention->profile, summary);
    begin_array(&document, "sites");
    ARRAY_EACH (retained, retention->sites) {
        begin_object(&document, retained == retention->sites.items,
                     site_value(retained->site, "reachable", retained->site->amounts[AMOUNT_LIVE]));
        write_stack(&document, "stack", retained->site);
        begin_array(&document, "paths");
        ARRAY_EACH (path, retained->paths)
            write_path(&document, path == retained->paths.items, path);
        fputs("]}", out);
    }
    end_document(&document);
}
