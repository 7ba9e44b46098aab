/* A list of labelled address ranges, in genc's own memory. All zero is empty. */
#pragma once

#include "base/array.h"
#include "scan/roots/root.h"

struct region {
    struct range range;
    enum root_kind kind;
    pid_t tid;
    const char *name;
};

struct regions ARRAY(struct region);

/* An empty range is not added. On false the list is unchanged. */
bool regions_add(struct regions *regions, struct region region);

/* Takes `range` out of every region. On false the list is unchanged. */
bool regions_remove(struct regions *regions, struct range range);

/* Puts the list in address order. Where regions overlap, the one that starts first wins. */
void regions_sort(struct regions *regions);

/* Sorted. The longest start of `range` that is all inside one region, which is then returned in
 * `inside`, or all outside them, when `inside` is NULL. */
struct range regions_split(const struct regions *regions, struct range range,
                           const struct region **inside);
