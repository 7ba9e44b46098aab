/* Builds a snapshot in genc's own memory. Call tree's lock held. When memory runs out, the calls
 * go on harmlessly and snapshot_finish fails. All zero is an empty snapshot. */
#pragma once

#include "base/array.h"
#include "base/hash_map.h"
#include "format/snapshot.h"

struct snapshot {
    struct byte_array sections[SNAPSHOT_SECTIONS];
    struct hash_map numbers; /* of what has been added, plus 1, by section and key */
    struct snapshot_site overflow;
};

/* Each of these returns the number of what it adds, or added earlier. */
uint32_t snapshot_add(struct snapshot *snapshot, enum snapshot_section_kind kind,
                      const void *record, size_t bytes);
#define SNAPSHOT_ADD(snapshot, kind, record) snapshot_add(snapshot, kind, &(record), sizeof(record))

uint32_t snapshot_text(struct snapshot *snapshot, const char *text);
uint32_t snapshot_module(struct snapshot *snapshot, uint32_t module);
uint32_t snapshot_frame(struct snapshot *snapshot, uint32_t call);
uint32_t snapshot_site_number(struct snapshot *snapshot, uint32_t node);
struct snapshot_stack snapshot_stack(struct snapshot *snapshot, uint32_t node);

bool snapshot_has_site(const struct snapshot *snapshot, uint32_t node);

static inline uint32_t snapshot_site_count(const struct snapshot *snapshot)
{
    return (uint32_t)(snapshot->sections[SNAPSHOT_SITES].count / sizeof(struct snapshot_site));
}

/* The one record of a section that has `key`, which is below 2^56; a copy of `fresh` if it is new.
 * Valid until another is added. */
void *snapshot_keyed(struct snapshot *snapshot, enum snapshot_section_kind kind, uint64_t key,
                     void *fresh, size_t bytes);
#define SNAPSHOT_KEYED(snapshot, kind, key, fresh)                                                 \
    ((__typeof__(fresh) *)snapshot_keyed(snapshot, kind, key, &(fresh), sizeof(fresh)))

/* Valid until another site is added. */
static inline struct snapshot_site *snapshot_site_at(struct snapshot *snapshot, uint32_t number)
{
    struct byte_array *sites = &snapshot->sections[SNAPSHOT_SITES];
    return sites->has_failed ? &snapshot->overflow : (struct snapshot_site *)sites->items + number;
}

static inline struct snapshot_site *snapshot_site(struct snapshot *snapshot, uint32_t node)
{
    return snapshot_site_at(snapshot, snapshot_site_number(snapshot, node));
}

/* Moves everything into `file`, as the bytes of a snapshot file. */
bool snapshot_finish(struct snapshot *snapshot, struct byte_array *file);
