/* A report as pprof's gzipped profile.proto. Names are included, so pprof needs no binaries. */
#include "tools/genc/profile/names.h"
#include "tools/genc/render/render.h"
#include "tools/genc/render/wording.h"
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
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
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

enum { WIRE_VARINT = 0, WIRE_LENGTH = 2, GZIP_LEVEL = 1 };

/* Strings and functions are appended as they are met; pprof merges equal ones when it loads. */
struct encoder {
    bytes profile, message, inner;
    uint64_t string_count, function_count;
    uint64_t program_key, pid_key, encoding_key;
};

enum { COLUMN_LOST = AMOUNT_KINDS };

struct column {
    const char *name;
    int kind; /* an amount_kind, or COLUMN_LOST */
    bool is_count;
};

static const struct column leak_columns[] = {{"reachable_objects", AMOUNT_LIVE, true},
                                             {"reachable_space", AMOUNT_LIVE, false},
                                             {"direct_space", AMOUNT_DIRECT, false},
                                             {"lost_objects", COLUMN_LOST, true},
                                             {"lost_space", COLUMN_LOST, false},
                                             {"encoded_objects", AMOUNT_ENCODED, true},
                                             {"encoded_space", AMOUNT_ENCODED, false},
                                             {"known_space", AMOUNT_KNOWN, false},
                                             {0}};
static const struct column usage_columns[] = {{"alloc_objects", AMOUNT_ALLOCATED, true},
                                              {"alloc_space", AMOUNT_ALLOCATED, false},
                                              {"temporary_objects", AMOUNT_TEMPORARY, true},
                                              {"temporary_space", AMOUNT_TEMPORARY, false},
                                              {"peak_objects", AMOUNT_PEAK, true},
                                              {"peak_space", AMOUNT_PEAK, false},
                                              {0}};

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

static void add_sample_types(struct encoder *encoder, const struct column *columns)
{
    for (const struct column *column = columns; column->name; column++) {
        put_number(&encoder->message, TYPE_NAME, add_string(encoder, column->name));
        put_number(&encoder->message, TYPE_UNIT,
                   add_string(encoder, column->is_count ? "count" : "bytes"));
        put_message(&encoder->profile, PROFILE_SAMPLE_TYPE, &encoder->message);
    }
}

static void add_comment(struct encoder *encoder, const char *text)
{
    put_number(&encoder->profile, PROFILE_COMMENT, add_string(encoder, text));
}

static void add_comments(struct encoder *encoder, const struct report *report)
{
    add_comment(encoder, report->verdict);
    ARRAY_EACH (warning, report->warnings.all)
        add_comment(encoder, warning->text);
    ARRAY_EACH (group, report->bad_frees) {
        char *what = wording_bad_free(group);
        char *where = wording_bad_free_processes(report->profile, group);
        what = reconcat(what, what, ", in ", where, NULL);
        add_comment(encoder, what);
        free(what);
        free(where);
    }
}

static void add_label(struct encoder *encoder, uint64_t key, uint64_t value)
{
    put_number(&encoder->inner, LABEL_KEY, key);
    put_number(&encoder->inner, LABEL_TEXT, value);
    put_message(&encoder->message, SAMPLE_LABEL, &encoder->inner);
}

/* Leaves the sample open for its process's labels. */
static void begin_sample(struct encoder *encoder, const struct share *share,
                         const struct column *columns)
{
    const struct site *site = share->site;
    for (size_t i = 0; i < site->depth; i++)
        put_varint(&encoder->inner, site->stack[i]->index + 1);
    put_message(&encoder->message, SAMPLE_LOCATIONS, &encoder->inner);
    for (const struct column *column = columns; column->name; column++) {
        struct snapshot_amount amount = column->kind == COLUMN_LOST ? amount_lost(share->amounts)
                                                                    : share->amounts[column->kind];
        put_varint(&encoder->inner, column->is_count ? amount.blocks : amount.bytes);
    }
    put_message(&encoder->message, SAMPLE_VALUES, &encoder->inner);
    if (site->encodings && share->amounts[AMOUNT_ENCODED].blocks)
        add_label(encoder, encoder->encoding_key, add_string(encoder, site->encodings));
}

/* The shares of one process lie together. */
static void add_samples(struct encoder *encoder, const struct report *report,
                        const struct column *columns)
{
    const struct process *previous = NULL;
    uint64_t program = 0, pid = 0;
    ARRAY_EACH (share, report->profile->shares) {
        const struct process *process = &report->profile->processes.items[share->process];
        if (!report_shows_site(report, share->amounts))
            continue;
        if (process != previous) {
            char digits[16];
            snprintf(digits, sizeof digits, "%u", process->record.pid);
            program = add_string(encoder, process->executable);
            pid = add_string(encoder, digits);
            previous = process;
        }
        begin_sample(encoder, share, columns);
        add_label(encoder, encoder->program_key, program);
        add_label(encoder, encoder->pid_key, pid);
        put_message(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
    }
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
    encoder.program_key = add_string(&encoder, "executable");
    encoder.pid_key = add_string(&encoder, "pid");
    encoder.encoding_key = add_string(&encoder, "encoding");
    bool is_usage = report->options->shows_usage;
    const struct column *columns = is_usage ? usage_columns : leak_columns;
    add_sample_types(&encoder, columns);
    put_number(&encoder.profile, PROFILE_DEFAULT_TYPE,
               add_string(&encoder, is_usage ? "peak_space" : "lost_space"));
    add_comments(&encoder, report);
    if (profile->processes.count) {
        const struct snapshot_process *first = &profile->processes.items[0].record;
        put_number(&encoder.profile, PROFILE_TIME_NS, first->start_ns + first->elapsed_ns);
    }
    ARRAY_EACH (module, profile->modules)
        add_mapping(&encoder, *module);
    ARRAY_EACH (location, profile->locations)
        if ((*location)->is_wanted)
            add_location(&encoder, *location);
    add_samples(&encoder, report, columns);
    write_gzip(out, &encoder.profile);
    free(encoder.profile.items);
    free(encoder.message.items);
    free(encoder.inner.items);
}
