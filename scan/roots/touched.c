#include "scan/roots/touched.h"

#include "scan/os/mappings.h"
#include "scan/os/pagemap.h"
#include "scan/roots/survey.h"

/* The most that is read blindly, where an untouched page costs a page-table entry. */
#define BLIND_PRIVATE_BYTES (4 * GIB)

/* For a process that may no longer open its own pagemap. */
static bool private_by_usage(const struct mapping_usage *usage, struct range range,
                             range_visitor *visit, void *context)
{
    if (!usage->swapped_bytes)
        range.start = pagemap_resident(range, visit, context);
    if (!range_bytes(range))
        return true;
    if (usage->userfault || range_bytes(range) > usage->anonymous_bytes + BLIND_PRIVATE_BYTES)
        return false;
    visit(range, context);
    return true;
}

static bool private_in_mapping(long pagemap, const struct mapping *mapping, struct range range,
                               range_visitor *visit, void *context)
{
    if (pagemap < 0 || survey_take()->userfault || range_bytes(range) > BLIND_PRIVATE_BYTES) {
        const struct mapping_usage *usage = mappings_usage(mapping);
        if (!usage || usage->anonymous_bytes + usage->swapped_bytes == 0)
            return usage != NULL;
        if (pagemap < 0)
            return private_by_usage(usage, range, visit, context);
        struct pagemap_query present = {.all_of = PAGEMAP_PRESENT, .none_of = PAGEMAP_FILE};
        if (usage->markers)
            return !usage->swapped_bytes &&
                   pagemap_scan(pagemap, range, present, visit, context) == range.end;
    }
    return pagemap_touched(pagemap, range, false, visit, context) == range.end;
}

bool touched_private(long pagemap, struct range range, range_visitor *visit, void *context)
{
    size_t count = 0;
    const struct mapping *mapping = mappings_from(range.start, &count);
    if (!count || mapping->range.start >= range.end)
        return true;
    /* As a rule, one call covers all the mappings. */
    if (pagemap >= 0 && !survey_take()->userfault)
        range.start =
            pagemap_scan(pagemap, range, pagemap_touched_query(pagemap, false), visit, context);
    for (; count-- && range_bytes(range) && mapping->range.start < range.end; mapping++)
        if (mapping->range.end > range.start &&
            !private_in_mapping(pagemap, mapping, range_overlap(range, mapping->range), visit,
                                context))
            return false;
    return true;
}
