/* A report as pprof's gzipped profile.proto. Names are included, so pprof needs no binaries. */
#include "tools/genc/profile/names.h"
#include "tools/genc/render/render.h"
#include "tools/genc/support/fail.h"

#include <libdeflate.h>

/* The field numbers of profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NS = 9,
    PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINE_FRAMES,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

enum { WIRE_VARINT = 0, WIRE_LENGTH = 2, GZIP_LEVEL = 3 };

/* Strings and functions are appended as they are met; pprof merges equal ones when it loads. */
struct encoder {
    bytes profile, message, inner;
    uint64_t string_count, function_count;
};

static void put_varint(bytes *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        ARRAY_PUSH(*to, (char)(value | 0x80));
    ARRAY_PUSH(*to, (char)value);
}

static void put_number(bytes *to, unsigned field, uint64_t value)
{
    put_varint(to, field << 3 | WIRE_VARINT);
    put_varint(to, value);
}

static void put_bytes(bytes *to, unsigned field, const char *content, size_t count)
{
    put_varint(to, field << 3 | WIRE_LENGTH);
    put_varint(to, count);
    bytes_append(to, content, count);
}

/* Empties `content` for its next use. */
static void put_message(bytes *to, unsigned field, bytes *content)
{
    put_bytes(to, field, content->items, content->count);
    content->count = 0;
}

static uint64_t add_string(struct encoder *encoder, const char *text)
{
    if (!text)
        return 0;
    put_bytes(&encoder->profile, PROFILE_STRING, text, strlen(text));
    return encoder->string_count++;
}

static void add_sample_type(struct encoder *encoder, const char *name, const char *unit)
{
    put_number(&encoder->message, TYPE_NAME, add_string(encoder, name));
    put_number(&encoder->message, TYPE_UNIT, add_string(encoder, unit));
    put_message(&encoder->profile, PROFILE_SAMPLE_TYPE, &encoder->message);
}

static void add_sample_types(struct encoder *encoder)
{
    add_sample_type(encoder, "reachable_objects", "count");
    add_sample_type(encoder, "reachable_space", "bytes");
    add_sample_type(encoder, "direct_space", "bytes");
    add_sample_type(encoder, "lost_objects", "count");
    add_sample_type(encoder, "lost_space", "bytes");
    put_number(&encoder->profile, PROFILE_DEFAULT_TYPE, add_string(encoder, "lost_space"));
}

static void add_sample(struct encoder *encoder, const struct site *site)
{
    for (size_t i = 0; i < site->depth; i++)
        put_varint(&encoder->inner, site->stack[i]->index + 1);
    put_message(&encoder->message, SAMPLE_LOCATIONS, &encoder->inner);

    struct snapshot_amount live = site->amounts[AMOUNT_LIVE], lost = amount_lost(site->amounts);
    uint64_t values[] = {live.blocks, live.bytes, site->amounts[AMOUNT_DIRECT].bytes, lost.blocks,
                         lost.bytes};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        put_varint(&encoder->inner, values[i]);
    put_message(&encoder->message, SAMPLE_VALUES, &encoder->inner);
    put_message(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
}

static void add_mapping(struct encoder *encoder, const struct module *module)
{
    bytes *message = &encoder->message;
    put_number(message, MAPPING_ID, module->index + 1);
    put_number(message, MAPPING_LIMIT, module->end);
    put_number(message, MAPPING_FILE, add_string(encoder, module->path));
    put_number(message, MAPPING_BUILD_ID, add_string(encoder, module->build_id));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        put_number(message, field, true);
    put_message(&encoder->profile, PROFILE_MAPPING, message);
}

/* Without a system name, pprof shows the name as it is, and does not try to demangle it again. */
static uint64_t add_function(struct encoder *encoder, const char *name, const char *file)
{
    put_number(&encoder->inner, FUNCTION_ID, ++encoder->function_count);
    put_number(&encoder->inner, FUNCTION_NAME, add_string(encoder, name));
    put_number(&encoder->inner, FUNCTION_FILE, add_string(encoder, file));
    put_message(&encoder->profile, PROFILE_FUNCTION, &encoder->inner);
    return encoder->function_count;
}

static void add_location(struct encoder *encoder, const struct location *location)
{
    bytes *message = &encoder->message;
    put_number(message, LOCATION_ID, location->index + 1);
    put_number(message, LOCATION_MAPPING, location->module ? location->module->index + 1 : 0);
    put_number(message, LOCATION_ADDRESS, location->address);
    ARRAY_EACH (frame, location->frames) {
        uint64_t function = add_function(encoder, names_function(location, frame), frame->file);
        put_number(&encoder->inner, LINE_FUNCTION, function);
        put_number(&encoder->inner, LINE_NUMBER, frame->line);
        put_message(message, LOCATION_LINE, &encoder->inner);
    }
    put_message(&encoder->profile, PROFILE_LOCATION, message);
}

static void write_gzip(FILE *out, const bytes *content)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!compressor)
        fail("out of memory");
    size_t count = libdeflate_gzip_compress_bound(compressor, content->count);
    void *packed = xmalloc(count);
    count = libdeflate_gzip_compress(compressor, content->items, content->count, packed, count);
    fwrite(packed, 1, count, out);
    free(packed);
    libdeflate_free_compressor(compressor);
}

void pprof_write_report(FILE *out, const struct report *report)
{
    const struct profile *profile = report->profile;
    struct encoder encoder = {0};
    add_string(&encoder, "");
    add_sample_types(&encoder);
    if (profile->processes.count) {
        const struct snapshot_process *first = &profile->processes.items[0].record;
        put_number(&encoder.profile, PROFILE_TIME_NS, first->start_ns + first->elapsed_ns);
    }
    ARRAY_EACH (module, profile->modules)
        add_mapping(&encoder, *module);
    ARRAY_EACH (location, profile->locations)
        if ((*location)->is_wanted)
            add_location(&encoder, *location);
    ARRAY_EACH (site, profile->sites)
        if (report_shows_site(*site))
            add_sample(&encoder, *site);
    write_gzip(out, &encoder.profile);
    free(encoder.profile.items);
    free(encoder.message.items);
    free(encoder.inner.items);
}
