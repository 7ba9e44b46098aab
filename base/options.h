/* The settings. Their names, ranges and defaults stand in one table, in options.c. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

enum { RECLAIM_CAUTIOUS, RECLAIM_EAGER, RECLAIM_NEVER };
enum { FREE_NOW, FREE_DEFER };
enum { TRACKER_AUTO, TRACKER_ALWAYS, TRACKER_NONE };
enum { SCANNER_AUTO, SCANNER_PORTABLE };
enum { CYCLES_AUTO, CYCLES_FULL, CYCLES_MINOR, CYCLES_SLICED, CYCLES_CLONED };
enum { STACKS_NONE, STACKS_SAMPLED, STACKS_ALL, STACKS_AUTO };
enum { DETAIL_ALL, DETAIL_LOST };
enum { OPTION_PATH_BYTES = 1024 };

/* A size of 0 means "adapt" or "no limit". An empty path means "off". */
struct options {
    size_t reclaim;
    size_t free;
    size_t collect_every_bytes;
    size_t verify;
    size_t nursery_bytes;
    size_t survivor_ratio;
    size_t tenure_age;
    size_t large_bytes;
    size_t min_heap_bytes;
    size_t max_heap_bytes;
    size_t quarantine_bytes;
    size_t huge_pages;
    size_t markers;
    size_t tracker;
    size_t scanner;
    size_t cycles;
    size_t stacks;
    size_t stack_depth;
    size_t profile;
    size_t snapshot_every_seconds;
    size_t snapshot_keep;
    size_t snapshot_detail;
    char log[OPTION_PATH_BYTES];
    char leaks[OPTION_PATH_BYTES];
    char suppressions[OPTION_PATH_BYTES];
    char snapshot_dir[OPTION_PATH_BYTES];
};

GENC_SHARED struct options options;

/* Applies every GENC_ variable, printing one line for each that is wrong. A setuid or otherwise
 * privileged program ignores them all. Does not allocate. */
void options_read(char *const *environment);

/* Reads the process's own environment, even before libc has started. */
void options_init(void);

/* `name` is as in the environment. On false, the option is unchanged. */
bool options_set(const char *name, const char *value);

/* What the option accepts, in words. False if there is no such option. */
bool options_describe(const char *name, char *out, size_t capacity);

/* The value of a path option, which is absolute; NULL for any other. */
const char *options_path(const char *name);

/* Copies a path option, with %p replaced by the process id and %% by %. */
void options_expand_path(const char *pattern, char *path, size_t capacity);
