#include "tests/command/fuzz/target.h"

#include "tools/genc/render/render.h"

#include <jansson.h>
#include <libdeflate.h>

static char *written;
static size_t written_bytes;

static FILE *begin(void)
{
    return open_memstream(&written, &written_bytes);
}

static void end_as_anything(FILE *out)
{
    fclose(out);
    free(written);
}

static void end_as_text(FILE *out)
{
    fflush(out);
    for (size_t i = 0; i < written_bytes; i++)
        if ((unsigned char)written[i] < ' ' && written[i] != '\n')
            abort();
    end_as_anything(out);
}

static void end_as_json(FILE *out)
{
    fflush(out);
    json_t *value = json_loadb(written, written_bytes, JSON_REJECT_DUPLICATES, NULL);
    if (!value)
        abort();
    json_decref(value);
    end_as_text(out);
}

#define RENDER(write, result, end)                                                                 \
    do {                                                                                           \
        FILE *out = begin();                                                                       \
        (write)(out, result);                                                                      \
        (end)(out);                                                                                \
    } while (0)

static void render(const struct snapshot *snapshot)
{
    struct snapshot copy = *snapshot;
    snapshots all = {&copy, 1, 1};
    RENDER(counters_write_notes, &all, end_as_text);
    RENDER(counters_write_rows, &all, end_as_text);
    if (snapshot->process->cause != SNAPSHOT_UNCHECKED)
        RENDER(counters_write_json, &all, end_as_json);
    RENDER(counters_write_prometheus, &all, end_as_text);

    struct profile *profile = profile_new();
    profile_add(profile, snapshot);
    struct growth growth = growth_build(profile, GROWTH_ALL, 0);
    RENDER(text_write_growth, &growth, end_as_text);
    RENDER(json_write_growth, &growth, end_as_json);
    growth_free(&growth);

    struct retention retention = retention_build(profile, NULL, 0);
    RENDER(text_write_retention, &retention, end_as_text);
    RENDER(json_write_retention, &retention, end_as_json);
    retention_free(&retention);

    struct report_options options = {.shows_reachable = true,
                                     .shows_usage = snapshot->process->is_profiled};
    ARRAY_PUSH(options.rules, (struct suppression){.pattern = xstrdup("^/*z")});
    struct report report = report_build(profile, &options, 0);
    report_name_all_sites(&report);
    RENDER(text_write_report, &report, end_as_text);
    RENDER(json_write_report, &report, end_as_json);
    RENDER(html_write_report, &report, end_as_text);
    RENDER(pprof_write_report, &report, end_as_anything);
    RENDER(sarif_write_report, &report, end_as_json);
    RENDER(rules_write_report, &report, end_as_text);
    report_free(&report);
    suppressions_free(&options.rules);
    profile_free(profile);
}

bool fuzz_snapshot(const void *data, size_t count)
{
    /* Of the exact size, so that a sanitizer sees a read past the end. */
    struct snapshot snapshot = {.file = {xmemdup(data, count, count), count, count}};
    if (count >= sizeof(struct snapshot_header)) {
        struct snapshot_header *header = (void *)snapshot.file.items;
        size_t from = offsetof(struct snapshot_header, file_bytes);
        header->file_bytes = count;
        header->checksum = libdeflate_crc32(0, snapshot.file.items + from, count - from);
    }
    bool accepted = !snapshot_parse(&snapshot);
    if (accepted)
        render(&snapshot);
    free(snapshot.file.items);
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t count)
{
    fuzz_snapshot(data, count);
    return 0;
}
