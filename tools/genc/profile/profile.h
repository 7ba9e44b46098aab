/* The sum of any number of snapshots. Code is identified by module and offset, so equal stacks are
 * one site whatever process they come from and wherever their modules were loaded. */
#pragma once

#include "tools/genc/profile/snapshot.h"
#include "tools/genc/symbols/symbols.h"

struct module {
    char *raw_path;
    char *path;      /* printable */
    char *real_path; /* without links, once a rule has needed it */
    char *build_id;
    size_t index;
    struct loading loading;           /* in the last process that had it */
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
    frames frames;         /* once named. A variable has one frame, with its name as the function */
    uint64_t symbol_start; /* once named: of the variable or function */
    const char
        *allocator;     /* once named: the function of the malloc family that it calls, if known */
    uint64_t code_hash; /* see fingerprint.h */
};

enum amount_kind {
    AMOUNT_DIRECT,
    AMOUNT_INDIRECT,
    AMOUNT_RECLAIMED,
    AMOUNT_ENCODED,
    AMOUNT_KNOWN, /* lost, but in the baseline */
    AMOUNT_LIVE,
    /* A block is in only one of the above, and may be in any of the rest as well. */
    AMOUNT_PEAK,
    AMOUNT_ALLOCATED,
    AMOUNT_TEMPORARY,
    AMOUNT_KINDS,
};

#define NO_SHARE SIZE_MAX

struct site {
    /* Sums wrap, so a difference of profiles reads as signed. */
    struct snapshot_amount amounts[AMOUNT_KINDS];
    uint32_t id; /* of the stack: the same in every run of one build */
    size_t index;
    size_t first_share, last_share;
    const struct site *direct_site; /* the one that leads to most of its indirect amount, or NULL */
    char *encodings; /* of the pointers that hold its encoded amount, as a list for people */
    size_t depth;
    struct location *stack[]; /* innermost first */
};

/* One process's part of a site. */
struct share {
    struct site *site;
    size_t process;
    size_t next; /* of the same site */
    struct snapshot_amount amounts[AMOUNT_KINDS];
};

#define EACH_SHARE(item, profile, of_site)                                                         \
    for (const struct share *(item) = profile_share(profile, (of_site)->first_share); (item);      \
         (item) = profile_share(profile, (item)->next))

/* The part of a share's indirect amount that the direct leaks of another lead to. */
struct loss {
    size_t share, direct_share;
    struct snapshot_amount amount;
};

/* A share, and all members of two earlier sets. Each may be NO_SHARE. */
struct share_set {
    size_t share;
    size_t subsets[2];
};

/* Lost blocks that lost blocks of every member of the set lead to. */
struct reached {
    size_t share, set;
    struct snapshot_amount direct, indirect;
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
    size_t process;
};

struct process {
    struct snapshot_process record;
    char *command;
    char *executable;
    char *failure;      /* NULL if the check ran */
    char *imprecision;  /* why leaks may be missed, or NULL */
    char *suppressions; /* the program's own rules, as it gave them, or NULL */
    uint32_t version;   /* of its snapshot's format */
    uint64_t peak_ns;
    bool is_main;     /* the program that genc ran */
    bool is_left_out; /* its blocks are in no amount */
    bool is_excused;  /* and how it ended does not matter either */
    ARRAY(struct snapshot_sample) samples;
};

typedef ARRAY(const struct process *) process_list;

struct profile {
    ARRAY(struct process) processes;
    ARRAY(struct module *) modules;
    ARRAY(struct location *) locations;
    ARRAY(struct site *) sites;
    ARRAY(struct share) shares;
    ARRAY(struct loss) losses;
    ARRAY(struct share_set) sets;
    ARRAY(struct reached) reached;
    ARRAY(char *) gaps; /* why the profile is incomplete, apart from its processes' failures */
    ARRAY(struct root) roots;
    ARRAY(struct holder) holders;
    ARRAY(struct bad_free) bad_frees;
    htab_t module_table, location_table, site_table;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* Keeps no pointer into the snapshot. */
void profile_add(struct profile *profile, const struct snapshot *snapshot);
__attribute__((format(printf, 2, 3))) void profile_add_gap(struct profile *profile,
                                                           const char *format, ...);
/* Says which process genc ran, and the signal that it died of, or 0. */
void profile_note_main(struct profile *profile, uint32_t pid, int signal);
/* Turns every amount into its opposite, so that adding later snapshots gives the growth. */
void profile_negate(struct profile *profile);

/* Takes up to `amount` from a share and its site, and returns what there was to take. */
struct snapshot_amount share_take(struct share *share, enum amount_kind kind,
                                  struct snapshot_amount amount);
void share_give(struct share *share, enum amount_kind kind, struct snapshot_amount amount);

static inline const struct share *profile_share(const struct profile *profile, size_t index)
{
    return index == NO_SHARE ? NULL : &profile->shares.items[index];
}

static inline void amount_add(struct snapshot_amount *sum, struct snapshot_amount more)
{
    sum->bytes += more.bytes;
    sum->blocks += more.blocks;
}

static inline struct snapshot_amount amount_negated(struct snapshot_amount amount)
{
    return (struct snapshot_amount){-amount.bytes, -amount.blocks};
}

/* Whether there are blocks of any kind up to `last`. */
static inline bool amount_has_any(const struct snapshot_amount *amounts, enum amount_kind last)
{
    uint64_t any = 0;
    for (enum amount_kind kind = 0; kind <= last; kind++)
        any |= amounts[kind].blocks;
    return any;
}

/* What was reclaimed had been lost too. */
static inline struct snapshot_amount amount_lost(const struct snapshot_amount *amounts)
{
    struct snapshot_amount lost = amounts[AMOUNT_DIRECT];
    amount_add(&lost, amounts[AMOUNT_INDIRECT]);
    amount_add(&lost, amounts[AMOUNT_RECLAIMED]);
    return lost;
}
