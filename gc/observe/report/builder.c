#include "gc/observe/report/builder.h"

#include "base/options.h"
#include "gc/observe/record/calltree.h"
#include "scan/modules/modules.h"

uint32_t snapshot_add(struct snapshot *snapshot, enum snapshot_section_kind kind,
                      const void *record, size_t bytes)
{
    struct byte_array *section = &snapshot->sections[kind];
    uint32_t number = (uint32_t)(section->count / bytes);
    ARRAY_APPEND(section, record, bytes);
    return number;
}

uint32_t snapshot_text(struct snapshot *snapshot, const char *text)
{
    struct byte_array *section = &snapshot->sections[SNAPSHOT_TEXT];
    if (!section->count)
        ARRAY_APPEND(section, "", 1);
    uint32_t offset = (uint32_t)section->count;
    return *text && ARRAY_APPEND(section, text, strlen(text) + 1) ? offset : 0;
}

static uint32_t recall(const struct snapshot *snapshot, enum snapshot_section_kind kind,
                       uint64_t key)
{
    return (uint32_t)hash_map_get(&snapshot->numbers, (uint64_t)kind << 56 | key) - 1;
}

static uint32_t remember(struct snapshot *snapshot, enum snapshot_section_kind kind, uint64_t key,
                         uint32_t number)
{
    if (!hash_map_put(&snapshot->numbers, (uint64_t)kind << 56 | key, number + 1))
        snapshot->sections[kind].has_failed = true;
    return number;
}

void *snapshot_keyed(struct snapshot *snapshot, enum snapshot_section_kind kind, uint64_t key,
                     void *fresh, size_t bytes)
{
    uint32_t number = recall(snapshot, kind, key);
    if (number == SNAPSHOT_NONE)
        number = remember(snapshot, kind, key, snapshot_add(snapshot, kind, fresh, bytes));
    struct byte_array *section = &snapshot->sections[kind];
    return section->has_failed ? fresh : section->items + number * bytes;
}

uint32_t snapshot_module(struct snapshot *snapshot, uint32_t module)
{
    if (module == SNAPSHOT_NONE)
        return module;
    uint32_t number = recall(snapshot, SNAPSHOT_MODULES, module);
    if (number != SNAPSHOT_NONE)
        return number;
    struct snapshot_module record = modules_get(module)->record;
    record.path_text = snapshot_text(snapshot, modules_get(module)->path);
    return remember(snapshot, SNAPSHOT_MODULES, module,
                    SNAPSHOT_ADD(snapshot, SNAPSHOT_MODULES, record));
}

uint32_t snapshot_frame(struct snapshot *snapshot, uint32_t call)
{
    uint32_t number = recall(snapshot, SNAPSHOT_FRAMES, call);
    if (number != SNAPSHOT_NONE || !call)
        return number;
    struct snapshot_frame record = calltree_frame(call);
    record.module = snapshot_module(snapshot, record.module);
    return remember(snapshot, SNAPSHOT_FRAMES, call,
                    SNAPSHOT_ADD(snapshot, SNAPSHOT_FRAMES, record));
}

struct snapshot_stack snapshot_stack(struct snapshot *snapshot, uint32_t node)
{
    struct snapshot_stack stack = {
        (uint32_t)(snapshot->sections[SNAPSHOT_STACKS].count / sizeof(uint32_t)), 0};
    uint32_t own_module = modules_find((uintptr_t)snapshot_stack);
    uint32_t calls[STACK_DEPTH_MAX];
    size_t count = calltree_list(node, calls, options.stack_depth);
    for (size_t i = 0; i < count; i++) {
        if (calltree_frame(calls[i]).module == own_module)
            continue;
        uint32_t frame = snapshot_frame(snapshot, calls[i]);
        SNAPSHOT_ADD(snapshot, SNAPSHOT_STACKS, frame);
        stack.count++;
    }
    return stack;
}

uint32_t snapshot_site_number(struct snapshot *snapshot, uint32_t node)
{
    uint32_t number = recall(snapshot, SNAPSHOT_SITES, node);
    if (number != SNAPSHOT_NONE)
        return number;
    struct snapshot_site record = {.stack = snapshot_stack(snapshot, node)};
    return remember(snapshot, SNAPSHOT_SITES, node, SNAPSHOT_ADD(snapshot, SNAPSHOT_SITES, record));
}

bool snapshot_has_site(const struct snapshot *snapshot, uint32_t node)
{
    return recall(snapshot, SNAPSHOT_SITES, node) != SNAPSHOT_NONE;
}

/* zlib would allocate if it were loaded here. */
static uint32_t crc32_of(const uint8_t *bytes, size_t count)
{
    uint32_t table[256];
    for (uint32_t byte = 0; byte < GENC_COUNT(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    uint32_t crc = UINT32_MAX;
    while (count--)
        crc = crc >> 8 ^ table[(uint8_t)(crc ^ *bytes++)];
    return ~crc;
}

bool snapshot_finish(struct snapshot *snapshot, struct byte_array *file)
{
    static const char padding[SNAPSHOT_ALIGNMENT];
    struct snapshot_header header = {.version = SNAPSHOT_VERSION};
    memcpy(header.magic, SNAPSHOT_MAGIC, sizeof header.magic);
    ARRAY_APPEND(file, &header, sizeof header);
    for (size_t kind = 0; kind < SNAPSHOT_SECTIONS; kind++) {
        struct byte_array *section = &snapshot->sections[kind];
        header.sections[kind] = (struct snapshot_section){file->count, section->count};
        ARRAY_APPEND(file, section->items, section->count);
        ARRAY_APPEND(file, padding, -section->count % sizeof padding);
        file->has_failed |= section->has_failed;
        ARRAY_RELEASE(section);
    }
    hash_map_release(&snapshot->numbers);
    if (file->has_failed)
        return false;
    header.file_bytes = file->count;
    struct snapshot_header *placed = (void *)file->items;
    *placed = header;
    placed->checksum = crc32_of((const uint8_t *)&placed->file_bytes,
                                file->count - offsetof(struct snapshot_header, file_bytes));
    return true;
}
