#include "tools/genc/profile/snapshot.h"

#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

/* Stacks may overlap, so without a bound a small file could describe an enormous profile. */
enum { MAX_STACK_FRAMES = 1024, MAX_FILE_GIB = 4 };

/* The least that any version's header holds. */
#define OLD_HEADER_BYTES offsetof(struct snapshot_header, sections[SNAPSHOT_ENCODINGS])

__attribute__((format(printf, 1, 2))) static const char *problem(const char *format, ...)
{
    static char message[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return message;
}

static const struct snapshot_header *header_of(const bytes *file)
{
    return (const void *)file->items;
}

static const char *check_header(const bytes *file)
{
    const struct snapshot_header *header = header_of(file);
    if (!file->count)
        return "empty, not a genc snapshot";
    size_t magic_bytes = file->count < sizeof header->magic ? file->count : sizeof header->magic;
    if (memcmp(file->items, SNAPSHOT_MAGIC, magic_bytes) != 0)
        return "not a genc snapshot";
    if (file->count < OLD_HEADER_BYTES)
        return "the snapshot is truncated inside its header";
    if (header->version < 1 || header->version > SNAPSHOT_VERSION)
        return problem("the snapshot has format version %" PRIu32 ", and this genc reads 1 to %d",
                       header->version, SNAPSHOT_VERSION);
    if (header->file_bytes > (uint64_t)MAX_FILE_GIB << 30)
        return problem("the snapshot is corrupt, or larger than the limit of %d GiB", MAX_FILE_GIB);
    return NULL;
}

static const char *check_envelope(const bytes *file)
{
    const char *wrong = check_header(file);
    if (wrong)
        return wrong;
    const struct snapshot_header *header = header_of(file);
    if (file->count < header->file_bytes)
        return problem("the snapshot is truncated: %zu of %" PRIu64 " bytes", file->count,
                       header->file_bytes);
    if (file->count > header->file_bytes)
        return "the snapshot is corrupt: there is data after its end";
    size_t from = offsetof(struct snapshot_header, file_bytes);
    if (libdeflate_crc32(0, file->items + from, file->count - from) != header->checksum)
        return "the snapshot is corrupt: its checksum does not match";
    return NULL;
}

/* NULL if the section does not lie in the file. */
static const void *locate(const bytes *file, int kind, size_t record_bytes, size_t *count)
{
    struct snapshot_section section = header_of(file)->sections[kind];
    *count = section.bytes / record_bytes;
    bool fits = section.offset <= file->count && section.bytes <= file->count - section.offset &&
                section.offset % SNAPSHOT_ALIGNMENT == 0 && section.bytes % record_bytes == 0;
    return fits ? file->items + section.offset : NULL;
}

#define LOCATE(section, kind)                                                                      \
    ((section).items = locate(&s->file, kind, ARRAY_ITEM_BYTES(section), &(section).count))

bytes snapshot_assemble(bytes sections[SNAPSHOT_SECTIONS])
{
    static const char padding[SNAPSHOT_ALIGNMENT];
    struct snapshot_header header = {.version = SNAPSHOT_VERSION};
    memcpy(header.magic, SNAPSHOT_MAGIC, sizeof header.magic);
    bytes file = {0};
    bytes_append(&file, &header, sizeof header);
    for (int kind = 0; kind < SNAPSHOT_SECTIONS; kind++) {
        header.sections[kind] = (struct snapshot_section){file.count, sections[kind].count};
        bytes_append(&file, sections[kind].items ?: padding, sections[kind].count);
        bytes_append(&file, padding, -file.count % sizeof padding);
        free(sections[kind].items);
    }
    header.file_bytes = file.count;
    struct snapshot_header *placed = memcpy(file.items, &header, sizeof header);
    size_t from = offsetof(struct snapshot_header, file_bytes);
    placed->checksum = libdeflate_crc32(0, file.items + from, file.count - from);
    return file;
}

#define GROWN(type, first, second)                                                                 \
    {                                                                                              \
        sizeof(struct type),                                                                       \
        {                                                                                          \
            offsetof(struct type, first), offsetof(struct type, second)                            \
        }                                                                                          \
    }

/* The records that have grown: their size now, and in versions 1 and 2. */
static const struct {
    size_t bytes, old_bytes[2];
} grown[SNAPSHOT_ENCODINGS] = {
    [SNAPSHOT_PROCESS] = GROWN(snapshot_process, executable_text, executable_text),
    [SNAPSHOT_COUNTERS] = GROWN(snapshot_counters, bad_frees, cache_bytes),
    [SNAPSHOT_SITES] = GROWN(snapshot_site, encoded, encoded),
    [SNAPSHOT_SAMPLES] = GROWN(snapshot_sample, peak_bytes, peak_bytes),
};

/* Rewrites a file of an older version, with zeros in the fields that it lacks. */
static bool upgrade(bytes *file)
{
    static const char zeros[sizeof(struct snapshot_counters)];
    bytes sections[SNAPSHOT_SECTIONS] = {0};
    bool fits = true;
    for (size_t kind = 0; kind < ARRAY_SIZE(grown); kind++) {
        size_t count, size = grown[kind].old_bytes[header_of(file)->version - 1];
        const char *records = locate(file, (int)kind, size ?: 1, &count);
        fits &= records != NULL;
        if (records && !size)
            bytes_append(&sections[kind], records, count);
        for (size_t i = 0; records && size && i < count; i++) {
            bytes_append(&sections[kind], records + i * size, size);
            bytes_append(&sections[kind], zeros, grown[kind].bytes - size);
        }
    }
    free(file->items);
    *file = snapshot_assemble(sections);
    return fits;
}

static bool locate_sections(struct snapshot *s)
{
    size_t processes, counter_sets;
    s->process = locate(&s->file, SNAPSHOT_PROCESS, sizeof *s->process, &processes);
    const struct snapshot_counters *counters =
        locate(&s->file, SNAPSHOT_COUNTERS, sizeof *counters, &counter_sets);
    if (!s->process || processes != 1 || !counters || counter_sets != 1)
        return false;
    s->counters = *counters;
    return LOCATE(s->text, SNAPSHOT_TEXT) && LOCATE(s->modules, SNAPSHOT_MODULES) &&
           LOCATE(s->frames, SNAPSHOT_FRAMES) && LOCATE(s->stacks, SNAPSHOT_STACKS) &&
           LOCATE(s->sites, SNAPSHOT_SITES) && LOCATE(s->losses, SNAPSHOT_LOSSES) &&
           LOCATE(s->roots, SNAPSHOT_ROOTS) && LOCATE(s->holders, SNAPSHOT_HOLDERS) &&
           LOCATE(s->bad_frees, SNAPSHOT_BAD_FREES) && LOCATE(s->samples, SNAPSHOT_SAMPLES) &&
           LOCATE(s->encodings, SNAPSHOT_ENCODINGS) && LOCATE(s->site_sets, SNAPSHOT_SITE_SETS) &&
           LOCATE(s->reached, SNAPSHOT_REACHED) && LOCATE(s->kept, SNAPSHOT_KEPT);
}

static bool is_optional_index(uint32_t index, size_t count)
{
    return index == SNAPSHOT_NONE || index < count;
}

static bool is_stack(const struct snapshot *s, struct snapshot_stack stack)
{
    return stack.count <= MAX_STACK_FRAMES && (size_t)stack.first + stack.count <= s->stacks.count;
}

/* These return the kind of record that is out of range, or NULL. */

static const char *check_process(const struct snapshot *s)
{
    if (!s->text.count || s->text.items[s->text.count - 1])
        return "text";
    if (s->process->cause >= SNAPSHOT_CAUSES || s->process->recording >= SNAPSHOT_RECORDINGS ||
        s->process->command_text >= s->text.count || s->process->failure_text >= s->text.count ||
        s->process->executable_text >= s->text.count ||
        s->process->suppressions_text >= s->text.count ||
        s->process->imprecision_text >= s->text.count)
        return "process";
    if (s->counters.skip_text >= s->text.count || s->counters.obstacle_text >= s->text.count)
        return "counters";
    ARRAY_EACH (kept, s->kept)
        if (kept->reason_text >= s->text.count)
            return "kept";
    return s->samples.count > SNAPSHOT_SAMPLES_MAX ? "sample" : NULL;
}

static const char *check_code(const struct snapshot *s)
{
    ARRAY_EACH (module, s->modules)
        if (module->path_text >= s->text.count || module->build_id_bytes > sizeof module->build_id)
            return "module";
    ARRAY_EACH (frame, s->frames)
        if (!is_optional_index(frame->module, s->modules.count))
            return "frame";
    ARRAY_EACH (frame, s->stacks)
        if (*frame >= s->frames.count)
            return "stack";
    return NULL;
}

static const char *check_findings(const struct snapshot *s)
{
    ARRAY_EACH (site, s->sites)
        if (!is_stack(s, site->stack))
            return "site";
    ARRAY_EACH (loss, s->losses)
        if (loss->site >= s->sites.count || loss->direct_site >= s->sites.count)
            return "loss";
    ARRAY_EACH (bad, s->bad_frees)
        if (bad->kind >= SNAPSHOT_FREE_KINDS || !is_stack(s, bad->stack) ||
            !is_stack(s, bad->allocation))
            return "bad free";
    return NULL;
}

static const char *check_shares(const struct snapshot *s)
{
    ARRAY_EACH (encoding, s->encodings)
        if (encoding->site >= s->sites.count || encoding->name_text >= s->text.count)
            return "pointer encoding";
    ARRAY_EACH (set, s->site_sets) {
        size_t earlier = (size_t)(set - s->site_sets.items);
        if (!is_optional_index(set->site, s->sites.count) ||
            !is_optional_index(set->subsets[0], earlier) ||
            !is_optional_index(set->subsets[1], earlier))
            return "site set";
    }
    ARRAY_EACH (reached, s->reached)
        if (reached->site >= s->sites.count || reached->set >= s->site_sets.count)
            return "reached";
    return NULL;
}

static const char *check_paths(const struct snapshot *s)
{
    ARRAY_EACH (root, s->roots)
        if (root->kind >= SNAPSHOT_ROOT_KINDS || root->name_text >= s->text.count ||
            !is_optional_index(root->module, s->modules.count) ||
            !is_optional_index(root->frame, s->frames.count))
            return "root";
    ARRAY_EACH (holder, s->holders)
        if (holder->site >= s->sites.count || holder->root >= s->roots.count ||
            !is_optional_index(holder->parent, (size_t)(holder - s->holders.items)))
            return "holder";
    return NULL;
}

const char *snapshot_parse(struct snapshot *snapshot)
{
    const char *wrong = check_envelope(&snapshot->file);
    if (wrong)
        return wrong;
    snapshot->version = header_of(&snapshot->file)->version;
    if ((snapshot->version < SNAPSHOT_VERSION && !upgrade(&snapshot->file)) ||
        snapshot->file.count < sizeof(struct snapshot_header) || !locate_sections(snapshot))
        return "the snapshot is corrupt: a section is out of place";
    static const char *(*const checks[])(const struct snapshot *) = {
        check_process, check_code, check_findings, check_shares, check_paths};
    for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
        if ((wrong = checks[i](snapshot)))
            return problem("the snapshot is corrupt: a %s record is out of range", wrong);
    return NULL;
}

const char *snapshot_read(struct snapshot *snapshot, int descriptor)
{
    bytes *file = &snapshot->file;
    if (!bytes_read(file, descriptor, OLD_HEADER_BYTES) ||
        (!check_header(file) && !bytes_read(file, descriptor, header_of(file)->file_bytes + 1)))
        return strerror(errno);
    return snapshot_parse(snapshot);
}

static uint32_t add_text(bytes *text, const char *string)
{
    size_t offset = text->count;
    bytes_append(text, string, strlen(string) + 1);
    return (uint32_t)offset;
}

struct snapshot snapshot_unchecked(struct snapshot_process process, const char *executable,
                                   const char *command, const char *reason)
{
    bytes sections[SNAPSHOT_SECTIONS] = {0}, *text = &sections[SNAPSHOT_TEXT];
    add_text(text, "");
    process.cause = SNAPSHOT_UNCHECKED;
    process.executable_text = add_text(text, executable);
    process.command_text = add_text(text, command);
    process.failure_text = add_text(text, reason);
    bytes_append(&sections[SNAPSHOT_PROCESS], &process, sizeof process);
    bytes_append(&sections[SNAPSHOT_COUNTERS], &(struct snapshot_counters){0},
                 sizeof(struct snapshot_counters));
    struct snapshot snapshot = {.file = snapshot_assemble(sections)};
    snapshot_parse(&snapshot);
    return snapshot;
}
