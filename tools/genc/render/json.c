/* Results as JSON. jansson writes every value; only the brackets around the long arrays are written
 * here, so that a large result streams and each distinct frame is encoded once. */
#include "tools/genc/render/render.h"
#include "tools/genc/render/values.h"
#include "tools/genc/support/clock.h"

#define MEMBERS (JSON_EMBED | JSON_REAL_PRECISION(12))

struct document {
    FILE *out;
    const struct profile *profile;
    char **frames; /* by location */
};

/* Consumes `members`, and leaves the object open. */
static void begin_object(struct document *document, bool is_first, json_t *members)
{
    fputs(is_first ? "{" : ",\n{", document->out);
    json_dumpf(members, document->out, MEMBERS);
    json_decref(members);
}

static struct document begin_document(FILE *out, const struct profile *profile, json_t *members)
{
    struct document document = {out, profile, XCNEWVEC(char *, profile->locations.count)};
    begin_object(&document, true, members);
    return document;
}

static void begin_array(struct document *document, const char *key)
{
    fprintf(document->out, ",\n\"%s\": [", key);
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
        if (!*text) {
            json_t *array = values_frames(site->stack[i]);
            *text = json_dumps(array, MEMBERS);
            json_decref(array);
        }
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

void json_write_report(FILE *out, const struct report *report)
{
    struct document document = begin_document(out, report->profile, values_summary(report));
    begin_array(&document, "leaks");
    ARRAY_EACH (leak, report->leaks) {
        json_t *members = site_value(leak->site, "", leak->site->amounts[leak->kind]);
        json_object_set_new(members, "kind", json_string(values_amount_names[leak->kind]));
        if (leak->direct_site)
            json_object_set_new(members, "direct_site", values_site_id(leak->direct_site));
        begin_object(&document, leak == report->leaks.items, members);
        end_with_stack(&document, "stack", leak->site);
    }
    fputc(']', out);
    begin_array(&document, "bad_frees");
    ARRAY_EACH (bad, report->profile->bad_frees) {
        begin_object(&document, bad == report->profile->bad_frees.items, values_bad_free(bad));
        write_stack(&document, "stack", bad->call);
        end_with_stack(&document, "allocation_stack", bad->allocation);
    }
    end_document(&document);
}

static json_t *with_changes(json_t *object, const struct snapshot_amount *amounts)
{
    values_add_amount(object, "lost", amount_lost(amounts));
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
    ARRAY_EACH (kept, retention->sites) {
        begin_object(&document, kept == retention->sites.items,
                     site_value(kept->site, "reachable", kept->site->amounts[AMOUNT_LIVE]));
        write_stack(&document, "stack", kept->site);
        begin_array(&document, "paths");
        ARRAY_EACH (path, kept->paths)
            write_path(&document, path == kept->paths.items, path);
        fputs("]}", out);
    }
    end_document(&document);
}
