/* The snapshot file, which the library writes and the genc command reads. Its rules are in
 * docs/snapshot-format.md. Records are little-endian, have no hidden padding, and refer to each
 * other by index; a field that ends in _text is an offset into the text section.
 * A new version only adds sections, and fields at the end of a record, in which 0 means unknown. */
#pragma once

#include <stdint.h>

#define SNAPSHOT_MAGIC "GENCSNAP"
#define SNAPSHOT_SUFFIX ".snap"
#define SNAPSHOT_NONE UINT32_MAX /* an index that refers to nothing */

enum { SNAPSHOT_VERSION = 3, SNAPSHOT_ALIGNMENT = 8, SNAPSHOT_BUILD_ID_BYTES = 32 };

enum snapshot_section_kind {
    SNAPSHOT_TEXT,      /* char: strings that end in NUL; the one at offset 0 is empty */
    SNAPSHOT_PROCESS,   /* one struct snapshot_process */
    SNAPSHOT_COUNTERS,  /* one struct snapshot_counters */
    SNAPSHOT_MODULES,   /* struct snapshot_module */
    SNAPSHOT_FRAMES,    /* struct snapshot_frame, each distinct frame once */
    SNAPSHOT_STACKS,    /* uint32_t: the frames of all stacks, end to end */
    SNAPSHOT_SITES,     /* struct snapshot_site */
    SNAPSHOT_LOSSES,    /* struct snapshot_loss */
    SNAPSHOT_ROOTS,     /* struct snapshot_root */
    SNAPSHOT_HOLDERS,   /* struct snapshot_holder */
    SNAPSHOT_BAD_FREES, /* struct snapshot_bad_free */
    SNAPSHOT_SAMPLES,   /* struct snapshot_sample, oldest first */
    /* Since version 3. */
    SNAPSHOT_ENCODINGS, /* struct snapshot_encoding */
    SNAPSHOT_SITE_SETS, /* struct snapshot_site_set */
    SNAPSHOT_REACHED,   /* struct snapshot_reached */
    SNAPSHOT_KEPT,      /* struct snapshot_kept */
    SNAPSHOT_SECTIONS,
};

struct snapshot_section {
    uint64_t offset; /* from the start of the file; a multiple of SNAPSHOT_ALIGNMENT */
    uint64_t bytes;  /* a multiple of the record's size */
};

struct snapshot_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* zlib's CRC-32 of everything after this field */
    uint64_t file_bytes;
    struct snapshot_section sections[SNAPSHOT_SECTIONS];
};

enum snapshot_cause {
    SNAPSHOT_AT_EXIT,
    SNAPSHOT_AT_SIGNAL,
    SNAPSHOT_AT_EXEC,
    SNAPSHOT_PERIODIC,
    SNAPSHOT_REQUESTED,
    SNAPSHOT_FROM_API,
    SNAPSHOT_COUNTERS_ONLY, /* no check ran: only text, process, counters and kept are filled */
    SNAPSHOT_UNCHECKED, /* made by the command, for a process that left none; failure_text says why
                         */
    SNAPSHOT_CAUSES,
};

enum snapshot_recording {
    SNAPSHOT_RECORDED_NONE,    /* a stack is the calling function alone; sizes are those of slots */
    SNAPSHOT_RECORDED_SAMPLED, /* every block counts; sizes, and shares of stacks, are estimates */
    SNAPSHOT_RECORDED_ALL,
    SNAPSHOT_RECORDINGS,
};

/* `pid` and `start_ns` name one run of one program. A fork or an exec starts another. */
struct snapshot_process {
    uint64_t start_ns;   /* since 1970 */
    uint64_t elapsed_ns; /* from start_ns to this snapshot */
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t sequence;     /* rises with each snapshot of a run; the highest supersedes the rest */
    uint32_t cause;        /* enum snapshot_cause */
    uint32_t signal;       /* for SNAPSHOT_AT_SIGNAL */
    uint32_t recording;    /* enum snapshot_recording */
    uint32_t command_text; /* the arguments, joined by spaces */
    uint32_t failure_text; /* why reachability is unknown and all blocks count as live, or "" */
    /* Since version 3. */
    uint32_t executable_text;   /* the program's file, or a script's interpreter */
    uint32_t suppressions_text; /* what __lsan_default_suppressions returned: rules, one a line */
    uint32_t imprecision_text;  /* why stale words may hide more leaks than usual, or "" */
    uint32_t is_profiled;       /* 1 if the sites' `peak` and `temporary` were recorded */
};

/* Sizes are those of slots. Totals run from the start of the process. */
struct snapshot_counters {
    uint64_t heap_bytes; /* memory held from the kernel, genc's tables included */
    uint64_t used_bytes;
    uint64_t eden_bytes;
    uint64_t survivor_bytes;
    uint64_t old_bytes;
    uint64_t lost_bytes; /* unreachable at the last cycle and still kept */
    uint64_t promoted_total_bytes;
    uint64_t reclaimed_total_bytes;
    uint64_t minor_cycles;
    uint64_t full_cycles;
    uint64_t skipped_cycles;
    uint64_t pause_total_ns;
    uint64_t pause_max_ns;
    uint64_t pause_last_ns;
    uint64_t bad_frees; /* since version 2 */
    /* Since version 3. Times count from the process's start_ns, and 0 is never. */
    uint64_t cache_bytes;   /* of heap_bytes: free slots in threads' caches */
    uint64_t free_bytes;    /* other free memory that is resident */
    uint64_t table_bytes;   /* genc's own tables; the rest is blocks */
    uint64_t cycle_ns;      /* when the generations were last measured */
    uint64_t lost_ns;       /* when lost_bytes was */
    uint64_t skip_ns;       /* when a cycle last could not run */
    uint64_t peak_ns;       /* when the sites' `peak` amounts were held */
    uint32_t skip_text;     /* why that cycle could not run */
    uint32_t obstacle_text; /* why no lost block can be reclaimed for now, or "" */
};

/* Memory that no plain pointer reaches, and why the collector keeps it. */
struct snapshot_kept {
    uint64_t bytes;
    uint32_t reason_text;
    uint32_t unused;
};

/* Modules that were unloaded are listed too, so address ranges may overlap. */
struct snapshot_module {
    uint64_t bias; /* an address in the process less this is the address in the ELF file */
    uint64_t start, end;
    uint32_t path_text; /* absolute, except for the vDSO */
    uint32_t build_id_bytes;
    uint8_t build_id[SNAPSHOT_BUILD_ID_BYTES];
};

struct snapshot_frame {
    uint64_t address; /* in the process, inside the calling instruction: look it up as it is */
    uint32_t module;  /* SNAPSHOT_NONE for generated code */
    uint32_t unused;
};

/* A run of the stacks section, innermost frame first. genc's own frames are left out. */
struct snapshot_stack {
    uint32_t first;
    uint32_t count;
};

/* In the sizes that the program asked for. */
struct snapshot_amount {
    uint64_t bytes;
    uint64_t blocks;
};

/* The blocks allocated from one stack. Two sites may have equal stacks; readers add them up.
 * A block counts in `allocated` and in at most one of `live`, `direct`, `indirect`, `reclaimed`
 * and `encoded`. A profiled process lists every site that allocated; any other, only those that
 * have one of the five. */
struct snapshot_site {
    struct snapshot_stack stack;
    struct snapshot_amount allocated;
    struct snapshot_amount live;      /* reachable, or ignored through the API */
    struct snapshot_amount direct;    /* lost; one block of each lost cycle counts here */
    struct snapshot_amount indirect;  /* lost, and reachable from a directly lost block */
    struct snapshot_amount reclaimed; /* lost earlier, and since taken back by the collector */
    /* Since version 3. */
    struct snapshot_amount encoded;   /* reachable only through an encoded pointer: no leak */
    struct snapshot_amount peak;      /* allocated and not freed when the heap was largest */
    struct snapshot_amount temporary; /* freed before their thread allocated again */
};

/* The part of a site's encoded amount that pointers of one encoding hold. */
struct snapshot_encoding {
    uint32_t site;
    uint32_t name_text;              /* as in "tagged" or "past the end" */
    struct snapshot_amount direct;   /* the blocks that such pointers name */
    struct snapshot_amount indirect; /* those that they lead to */
};

/* The part of a site's indirect amount that directly lost blocks of `direct_site` lead to. */
struct snapshot_loss {
    uint32_t site;
    uint32_t direct_site;
    struct snapshot_amount amount;
};

/* `site`, and all members of the subsets. Each of the three may be SNAPSHOT_NONE. */
struct snapshot_site_set {
    uint32_t site;
    uint32_t subsets[2]; /* earlier sets */
    uint32_t unused;
};

/* Lost blocks of `site`, each of which some lost block of every site in `set` leads to. A block is
 * in at most one such record. A suppressed block is a root, so these are suppressed if any site of
 * the set is. Before version 3, a loss's direct_site is all that is known of the set. */
struct snapshot_reached {
    uint32_t site;
    uint32_t set;
    struct snapshot_amount direct; /* in a cycle */
    struct snapshot_amount indirect;
};

enum snapshot_root_kind {
    SNAPSHOT_ROOT_REGISTERS,
    SNAPSHOT_ROOT_STACK,
    SNAPSHOT_ROOT_TLS,
    SNAPSHOT_ROOT_MODULE,
    SNAPSHOT_ROOT_MAPPING,
    SNAPSHOT_ROOT_KERNEL,
    SNAPSHOT_ROOT_IGNORED, /* a block given to genc_leaks_ignore or __lsan_ignore_object */
    SNAPSHOT_ROOT_KINDS,
};

struct snapshot_root {
    uint64_t address;   /* of the word that holds the pointer; 0 if it has none */
    uint32_t kind;      /* enum snapshot_root_kind */
    uint32_t tid;       /* for registers, a stack and TLS */
    uint32_t module;    /* for SNAPSHOT_ROOT_MODULE, or SNAPSHOT_NONE */
    uint32_t frame;     /* a return address into the function that holds it, or SNAPSHOT_NONE */
    uint32_t name_text; /* the mapping's or the thread's name, or "" */
    uint32_t unused;
};

/* The live blocks of one site that one root keeps. Following `parent` gives a path back to the
 * root. Only each site's largest holders and their ancestors are listed. */
struct snapshot_holder {
    uint32_t site;
    uint32_t root;
    uint32_t parent; /* an earlier holder, or SNAPSHOT_NONE if the root points here itself */
    uint32_t unused;
    struct snapshot_amount held;     /* these blocks */
    struct snapshot_amount retained; /* these, and all that were first reached through them */
};

enum snapshot_bad_free_kind {
    SNAPSHOT_FREE_DOUBLE,
    SNAPSHOT_FREE_INTERIOR,
    SNAPSHOT_FREE_FOREIGN,
    SNAPSHOT_FREE_KINDS,
};

struct snapshot_bad_free {
    struct snapshot_stack stack;      /* of the faulty call */
    struct snapshot_stack allocation; /* of the block; empty if unknown */
    uint64_t count;
    uint32_t kind; /* enum snapshot_bad_free_kind */
    uint32_t unused;
};

/* Memory over time, as steps: a sample's sizes hold from its time until the next one's, and the
 * last is taken at the snapshot. Before version 3, nothing is known between samples. */
enum { SNAPSHOT_SAMPLES_MAX = 512 };

struct snapshot_sample {
    uint64_t elapsed_ns;
    uint64_t heap_bytes;
    uint64_t used_bytes;
    /* Of the blocks that the sites call lost or reclaimed, those allocated by this time, so the
     * last sample has their sum. Before version 3, what was last measured. */
    uint64_t lost_bytes;
    uint64_t peak_bytes; /* since version 3: the most used in the moments that this sample merges */
};
