/* The sum of any number of snapshots. Code is identified by module and offset, so equal stacks are
 * one site whatever process they come from and wherever their modules were loaded. */
#pragma once

#include "tools/genc/profile/snapshot.h"
#include "tools/genc/symbols/symbols.h"

struct module {
    char *raw_path;
    char *path; /* printable */
    char *build_id;
    size_t index;
    uint64_t end;                     /* in the ELF file's addresses */
    ARRAY(struct location *) unnamed; /* waiting for names_resolve() */
};

struct location {
    struct module *module; /* NULL for generated code */
    uint64_t address;      /* in the module's ELF file */
    size_t index;
    uint64_t hash;
    bool is_data;
    bool is_wanted;
    frames frames; /* once named. A variable has one frame, with its name as the function */
    uint64_t variable_start; /* once named */
};

enum amount_kind { AMOUNT_DIRECT, AMOUNT_INDIRECT, AMOUNT_RECLAIMED, AMOUNT_LIVE, AMOUNT_KINDS };

struct site {
    /* Sums wrap, so a difference of profiles reads as signed. */
    struct snapshot_amount amounts[AMOUNT_KINDS];
    uint32_t id; /* of the stack: the same in every run of one build */
    size_t index;
    size_t depth;
    struct location *stack[]; /* innermost first */
};

struct loss {
    struct site *site;
    struct site *direct_site;
    struct snapshot_amount amount;
};

struct root {
    enum snapshot_root_kind kind;
    uint32_t pid;
    uint32_t tid;
    uint64_t address;
    char *name;
    struct location *location; /* the variable, or the code of the stack frame; may be NULL */
};

struct holder {
    struct site *site;
    size_t root;
    size_t parent; /* an earlier holder, or NO_HOLDER */
    struct snapshot_amount held;
    struct snapshot_amount retained;
};
#define NO_HOLDER SIZE_MAX

struct bad_free {
    enum snapshot_bad_free_kind kind;
    struct site *call;
    struct site *allocation;
    uint64_t count;
};

struct process {
    struct snapshot_process record;
    char *command;
    char *failure; /* NULL if the check ran */
    ARRAY(struct snapshot_sample) samples;
};

struct profile {
    ARRAY(struct process) processes;
    ARRAY(struct module *) modules;
    ARRAY(struct location *) locations;
    ARRAY(struct site *) sites;
    ARRAY(struct loss) losses;
    ARRAY(struct root) roots;
    ARRAY(struct holder) holders;
    ARRAY(struct bad_free) bad_frees;
    htab_t module_table, location_table, site_table;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* Keeps no pointer into the snapshot. */
void profile_add(struct profile *profile, const struct snapshot *snapshot);
/* Turns every amount into its opposite, so that adding later snapshots gives the growth. */
void profile_negate(struct profile *profile);

static inline void amount_add(struct snapshot_amount *sum, struct snapshot_amount more)
{
    sum->bytes += more.bytes;
    sum->blocks += more.blocks;
}

static inline struct snapshot_amount amount_negated(struct snapshot_amount amount)
{
    return (struct snapshot_amount){-amount.bytes, -amount.blocks};
}

/* What was reclaimed had been lost too. */
static inline struct snapshot_amount amount_lost(const struct snapshot_amount *amounts)
{
    struct snapshot_amount lost = amounts[AMOUNT_DIRECT];
    amount_add(&lost, amounts[AMOUNT_INDIRECT]);
    amount_add(&lost, amounts[AMOUNT_RECLAIMED]);
    return lost;
}
