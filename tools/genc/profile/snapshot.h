/* Reads the snapshot format. Nothing in a file is trusted: once snapshot_parse() has accepted it,
 * every offset, index and enumeration in it is in range. */
#pragma once

#include "format/snapshot.h"
#include "tools/genc/support/bytes.h"

#define SECTION(type)                                                                              \
    struct {                                                                                       \
        const __typeof__(type) *items;                                                             \
        size_t count;                                                                              \
    }

/* The sections point into `file`. */
struct snapshot {
    bytes file;
    const struct snapshot_process *process;
    struct snapshot_counters counters;
    SECTION(char) text;
    SECTION(struct snapshot_module) modules;
    SECTION(struct snapshot_frame) frames;
    SECTION(uint32_t) stacks;
    SECTION(struct snapshot_site) sites;
    SECTION(struct snapshot_loss) losses;
    SECTION(struct snapshot_root) roots;
    SECTION(struct snapshot_holder) holders;
    SECTION(struct snapshot_bad_free) bad_frees;
    SECTION(struct snapshot_sample) samples;
    SECTION(struct snapshot_encoding) encodings;
    SECTION(struct snapshot_site_set) site_sets;
    SECTION(struct snapshot_reached) reached;
    SECTION(struct snapshot_kept) kept;
    uint32_t version; /* that it was written in */
};

typedef ARRAY(struct snapshot) snapshots;

/* Fills in the sections from `file`, which is first rewritten if its version is older. Returns
 * NULL, or what is wrong, valid until the next call. */
const char *snapshot_parse(struct snapshot *snapshot);

/* Reads and parses, and stops early on input that is no snapshot. Returns as snapshot_parse(). */
const char *snapshot_read(struct snapshot *snapshot, int descriptor);

/* The file that has these sections, which are freed. */
bytes snapshot_assemble(bytes sections[SNAPSHOT_SECTIONS]);

/* Stands for a process that left no snapshot. `process` has what is known: pid, times and signal.
 */
struct snapshot snapshot_unchecked(struct snapshot_process process, const char *executable,
                                   const char *command, const char *reason);
