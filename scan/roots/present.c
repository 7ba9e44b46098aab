/* smaps still gives a count for each mapping. So the mapping is cut into parts for a moment, by
 * changing a flag that only core dumps heed on every other one, and the parts that are neither full
 * nor empty are cut again. */
#include "scan/roots/present.h"

#include "base/sys.h"

#include <sys/mman.h>

/* Parts are aligned to powers of the fan-out, so a huge page is never cut. */
enum { FAN_OUT_SHIFT = 3, PARTS_AT_ONCE = 2048 };

struct search {
    const struct regions *known;
    struct regions *present;
    struct regions parts, finer; /* to be counted in this pass and in the next */
    size_t next, end;            /* the parts that are cut off now */
};

static size_t known_bytes(const struct search *search, struct range range, bool adds)
{
    size_t bytes = 0;
    for (struct range part; range_bytes(range); range.start = part.end) {
        const struct region *known = NULL;
        part = regions_split(search->known, range, &known);
        bytes += known ? range_bytes(part) : 0;
        if (known && adds)
            regions_add(search->present, (struct region){.range = part});
    }
    return bytes;
}

static void judge(struct search *search, struct range range, size_t resident_bytes)
{
    if (resident_bytes >= range_bytes(range)) {
        regions_add(search->present, (struct region){.range = range});
    } else if (resident_bytes == known_bytes(search, range, false)) {
        known_bytes(search, range, true);
    } else if (resident_bytes) {
        size_t step = PAGE_BYTES;
        while (step << FAN_OUT_SHIFT < range_bytes(range))
            step <<= FAN_OUT_SHIFT;
        for (uintptr_t end; range.start < range.end; range.start = end) {
            end = GENC_MIN(align_down(range.start, step) + step, range.end);
            regions_add(&search->finer, (struct region){.range = {range.start, end}});
        }
    }
}

/* A part that did not get an entry of its own is taken to be present. */
static void judge_entry(struct range entry, const struct mapping_usage *usage, void *context)
{
    struct search *search = context;
    for (; search->next < search->end; search->next++) {
        struct range part = search->parts.items[search->next].range;
        if (part.start >= entry.end)
            return;
        bool is_exact = part.start == entry.start && part.end == entry.end;
        judge(search, part, is_exact || !usage->resident_bytes ? usage->resident_bytes : SIZE_MAX);
    }
}

static bool count_parts(struct search *search, const struct mapping *mapping)
{
    int original = mapping->usage.is_undumped ? MADV_DONTDUMP : MADV_DODUMP;
    int changed = mapping->usage.is_undumped ? MADV_DODUMP : MADV_DONTDUMP;
    struct range all = mapping->range;
    uintptr_t cut = all.start;
    bool changes = false;
    bool is_cut = true;
    search->end = GENC_MIN(search->next + PARTS_AT_ONCE, search->parts.count);
    for (size_t i = search->next; cut < all.end; changes = !changes) {
        struct range part =
            i < search->end ? search->parts.items[i].range : (struct range){all.end, all.end};
        uintptr_t end = cut < part.start ? part.start : part.end;
        i += end == part.end;
        is_cut = is_cut && (!changes || sys_call(SYS_madvise, cut, end - cut, changed) == 0);
        cut = end;
    }
    bool is_counted = is_cut && mappings_read_usage(judge_entry, search);
    sys_call(SYS_madvise, all.start, range_bytes(all), original);
    return is_counted && search->next == search->end;
}

bool present_find(const struct mapping *mapping, const struct regions *known,
                  struct regions *present)
{
    static struct search search;
    const struct mapping_usage *usage = mappings_usage(mapping);
    if (!usage)
        return false;
    search.known = known;
    search.present = present;
    ARRAY_CLEAR(present);
    ARRAY_CLEAR(&search.finer);
    judge(&search, mapping->range, usage->resident_bytes);
    while (search.finer.count && !search.finer.has_failed) {
        struct regions counted = search.parts;
        search.parts = search.finer;
        search.finer = counted;
        ARRAY_CLEAR(&search.finer);
        for (search.next = 0; search.next < search.parts.count;)
            if (!count_parts(&search, mapping))
                return false;
    }
    regions_sort(present);
    return !search.finer.has_failed && !present->has_failed;
}
