#include "scan/os/limit.h"

#include "base/own.h"
#include "base/sys.h"
#include "base/text.h"
#include "scan/os/cgroup.h"

#include <string.h>

/* A process can be moved to another cgroup, and limits can change, but both are rare. */
#define LOOK_AGAIN_NS (2 * NS_PER_S)

/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_LIMIT ((size_t)1 << 62)

enum { LIMITED_LEVELS = 8 };

/* By cgroup.version_1. */
static const struct dialect {
    const char *limits[2];
    const char *usage;
    const char *cache[2]; /* labels in memory.stat */
} dialects[] = {
    {{"memory.max", "memory.high"}, "memory.current", {"inactive_file ", "active_file "}},
    {{"memory.limit_in_bytes"},
     "memory.usage_in_bytes",
     {"total_inactive_file ", "total_active_file "}},
};

struct memory_limits {
    uint64_t found_ns;
    size_t count;
    struct limited_level {
        size_t level, limit_bytes;
    } levels[LIMITED_LEVELS];
    struct cgroup cgroup;
};

static const char own_proc[] = "/proc/thread-self";

/* "max" and "-1" are not numbers. */
static size_t number_or(const char *text, size_t otherwise)
{
    return text && *text >= '0' && *text <= '9' ? text_scan_number(&text, 10) : otherwise;
}

static void find_limits(struct memory_limits *limits, const char *proc)
{
    struct cgroup *cgroup = &limits->cgroup;
    limits->count = 0;
    for (size_t level = cgroup_find(cgroup, proc, "memory");
         level && limits->count < LIMITED_LEVELS; level = cgroup_parent(cgroup, level)) {
        const struct dialect *dialect = &dialects[cgroup->version_1];
        size_t limit_bytes = NO_LIMIT;
        for (size_t i = 0; i < GENC_COUNT(dialect->limits) && dialect->limits[i]; i++) {
            size_t bytes = number_or(cgroup_read(cgroup, level, dialect->limits[i]), NO_LIMIT);
            limit_bytes = GENC_MIN(limit_bytes, bytes);
        }
        if (limit_bytes < NO_LIMIT)
            limits->levels[limits->count++] = (struct limited_level){level, limit_bytes};
    }
}

static size_t headroom_of(const struct cgroup *cgroup, struct limited_level limited)
{
    const struct dialect *dialect = &dialects[cgroup->version_1];
    size_t used = number_or(cgroup_read(cgroup, limited.level, dialect->usage), 0);
    /* The statistics are slow to produce, and far from the limit they change no decision. */
    const char *statistics =
        used > limited.limit_bytes / 4 ? cgroup_read(cgroup, limited.level, "memory.stat") : NULL;
    for (size_t i = 0; statistics && i < GENC_COUNT(dialect->cache); i++) {
        size_t cached = number_or(text_field(statistics, dialect->cache[i]), 0);
        used -= GENC_MIN(used, cached);
    }
    return limited.limit_bytes - GENC_MIN(used, limited.limit_bytes);
}

bool limit_read_from(const char *proc, struct memory_limit *out)
{
    static struct memory_limits *limits;
    if (!limits)
        limits = own_map(sizeof *limits);
    if (!limits)
        return false;
    uint64_t now_ns = sys_now_ns();
    if (!limits->found_ns || now_ns - limits->found_ns >= LOOK_AGAIN_NS) {
        find_limits(limits, proc);
        limits->found_ns = now_ns;
    }
    *out = (struct memory_limit){NO_LIMIT, NO_LIMIT};
    for (size_t i = 0; i < limits->count; i++) {
        size_t headroom_bytes = headroom_of(&limits->cgroup, limits->levels[i]);
        out->limit_bytes = GENC_MIN(out->limit_bytes, limits->levels[i].limit_bytes);
        out->headroom_bytes = GENC_MIN(out->headroom_bytes, headroom_bytes);
    }
    return limits->count > 0;
}

bool limit_read(struct memory_limit *out)
{
    return limit_read_from(own_proc, out);
}

/* Version 2 has the quota and the period in one file. */
static size_t cpus_at(const struct cgroup *cgroup, size_t level)
{
    const char *text =
        cgroup_read(cgroup, level, cgroup->version_1 ? "cpu.cfs_quota_us" : "cpu.max");
    size_t quota_us = number_or(text, 0);
    if (!quota_us)
        return SIZE_MAX;
    text = cgroup->version_1 ? cgroup_read(cgroup, level, "cpu.cfs_period_us") : strchr(text, ' ');
    size_t period_us = text ? text_scan_number(&text, 10) : 0;
    return period_us ? (quota_us + period_us - 1) / period_us : SIZE_MAX;
}

size_t limit_cpus_from(const char *proc)
{
    struct cgroup cgroup;
    size_t cpus = SIZE_MAX;
    for (size_t level = cgroup_find(&cgroup, proc, "cpu"); level;
         level = cgroup_parent(&cgroup, level)) {
        size_t here = cpus_at(&cgroup, level);
        cpus = GENC_MIN(cpus, here);
    }
    return cpus;
}

size_t limit_cpus(void)
{
    static size_t cpus;
    if (!cpus)
        cpus = limit_cpus_from(own_proc);
    return cpus;
}
