#include "gc/collect/quarantine/search.h"

#include "base/check.h"
#include "base/sys.h"
#include "gc/collect/names/surroundings.h"
#include "gc/collect/names/xor_lists.h"
#include "gc/collect/quarantine/endless.h"
#include "gc/collect/quarantine/keyed_sites.h"
#include "gc/heap/span.h"

/* A chance pointer into a queue whose items are never freed would keep all that follow, for ever.
 * So doubts are followed to any width, but deep only while they keep little, or along a list that
 * has a beginning and an end. */
enum { DOUBTED_DEPTH = 64, DOUBTED_OFFSET_DEPTH = 4, FEW_DOUBTS = 64 };
#define DOUBTED_BYTES (2 * MIB)

enum stage { STAGE_WAITING, STAGE_NAMES, STAGE_LISTS, STAGE_DONE };

static struct ARRAY(struct range) written;
static struct search {
    enum stage stage;
    bool searches, is_whole, is_exact, full;
    bool has_seen_roots;
    const char *(*visit_roots)(
        root_visitor *visit); /* while this stop's are still to be searched */
    struct mark_totals before;
    uint64_t spent_ns;
    bool may_have_ends[CLASS_COUNT];
    struct quarantine_findings findings;
} search;

void search_begin(const struct quarantine_plan *plan, bool full)
{
    search = (struct search){.stage = plan->searches ? STAGE_WAITING : STAGE_DONE,
                             .searches = plan->searches,
                             .is_whole = plan->searches_whole,
                             .is_exact = plan->searches_exactly,
                             .full = full};
    ARRAY_CLEAR(&written);
    surroundings_take_failure(); /* of a search that was given up */
}

void search_note_pages(struct range pages)
{
    if (!search.is_whole && search.stage != STAGE_DONE)
        search.is_whole = !ARRAY_PUSH(&written, pages);
}

void search_expect_roots(const char *(*visit_roots)(root_visitor *visit))
{
    search.visit_roots = search.searches ? visit_roots : NULL;
    if (search.visit_roots && search.stage != STAGE_WAITING)
        samples_make_room_for_links(mark_samples());
}

bool search_is_under_way(void)
{
    return search.stage == STAGE_NAMES || search.stage == STAGE_LISTS;
}

bool search_awaits_roots(void)
{
    return search.searches && !search.has_seen_roots;
}

static void search_root(const struct root *root, void *unused)
{
    (void)unused;
    mark_search_view(&root->view);
}

static bool is_wanted(size_t span)
{
    return search.stage == STAGE_NAMES || search.may_have_ends[span_unit(span)->class_index];
}

/* Neighbouring ranges are joined, which keeps the stack short. */
static void push(struct range *run, struct range pages)
{
    if (pages.start != run->end) {
        if (range_bytes(*run))
            mark_search_pages(*run);
        run->start = pages.start;
    }
    run->end = pages.end;
}

/* Young and revived blocks lie in flagged spans. Reviving a block gives its span old ones. */
static void push_pages(void)
{
    struct range run = {0};
    for (size_t span = 0;
         (span = search.is_whole ? span_next(span + 1) : span_next_flagged(span + 1));)
        if (is_wanted(span) && (span_flag(span) != SPAN_WAITING || span_facts(span)->has_old))
            push(&run, unit_range(span, span_unit_count(span)));
    for (size_t i = 0; i < written.count && !search.is_whole; i++)
        for (uintptr_t at = written.items[i].start, end; at < written.items[i].end; at = end) {
            end = GENC_MIN(align_up(at + 1, UNIT_BYTES), written.items[i].end);
            if (unit_of(at)->start && span_flag(span_of(at)) == SPAN_QUIET &&
                is_wanted(span_of(at)))
                push(&run, (struct range){at, end});
        }
    push(&run, (struct range){0});
}

/* Returns whether any class may have the end of an XOR list that has lost blocks. Where a site
 * makes many sizes, the ends and their neighbours may be in classes that have lost none. */
static bool find_link_places(void)
{
    struct name_samples *samples = mark_samples();
    struct link_places *wanted = &samples->wanted_places;
    memset(wanted, 0, sizeof *wanted);
    uint64_t in_any_class = 0;
    FOR_EACH_SITE (account) {
        size_t site = account->site % SAMPLES_SITES;
        uint64_t places = samples->link_places.by_site[site];
        for (const struct origin *origin = account->origins; origin; origin = origin->next)
            places |= samples->link_places.by_class[origin->class_index];
        for (const struct origin *origin = account->origins; origin; origin = origin->next) {
            if (!origin_bytes(origin) && !search.full)
                continue;
            wanted->by_class[origin->class_index] |= places;
            if (account->origins->next)
                in_any_class |= wanted->by_site[site] = samples->link_places.by_site[site];
        }
    }
    bool is_any = false;
    for (unsigned i = 0; i < CLASS_COUNT; i++)
        is_any |= search.may_have_ends[i] =
            samples->has_pointers[i] && (wanted->by_class[i] || in_any_class);
    return is_any;
}

static void count_marked(void)
{
    struct mark_totals now;
    mark_totals(&now);
    search.findings.named_bytes +=
        now.old_bytes + now.promoted_bytes - search.before.old_bytes - search.before.promoted_bytes;
    search.findings.passing_bytes += now.young_bytes - search.before.young_bytes;
    search.before = now;
}

static enum mark_status advance(uint64_t deadline_ns)
{
    if (search.stage == STAGE_WAITING) {
        if (!mark_search_begin(search.is_exact))
            return MARK_UNREADABLE;
        search.stage = STAGE_NAMES;
        push_pages();
    }
    if (search.visit_roots) {
        if (search.visit_roots(search_root))
            return MARK_UNREADABLE;
        search.visit_roots = NULL;
        search.has_seen_roots = true;
    }
    enum mark_status status = mark_drain(deadline_ns);
    if (status == MARK_DONE) {
        mark_put_off();
        status = mark_drain(deadline_ns);
    }
    if (status == MARK_DONE && search.stage == STAGE_NAMES && find_link_places()) {
        search.stage = STAGE_LISTS;
        mark_search_lists(&mark_samples()->wanted_places);
        push_pages();
        status = mark_drain(deadline_ns);
    }
    if (status == MARK_DONE)
        search.stage = STAGE_DONE;
    return status;
}

enum mark_status search_step(uint64_t deadline_ns)
{
    if (search.stage == STAGE_DONE && !search.visit_roots)
        return MARK_DONE;
    uint64_t began_ns = sys_now_ns();
    mark_totals(&search.before);
    enum mark_status status = advance(deadline_ns);
    count_marked();
    search.spent_ns += sys_now_ns() - began_ns;
    return status;
}

static bool keep_node(struct block node, void *unused)
{
    (void)unused;
    bool is_new = mark_block(node);
    search.findings.name_counts[NAME_XOR_LIST] += is_new;
    return is_new;
}

static bool keep_site(struct block node, void *unused)
{
    (void)unused;
    origin_get(word_site(*node.word), unit_of(node.start)->class_index)->site->has_rings = true;
    return false;
}

/* A node can be added anywhere in such a list, and the list is found only from its ends, which must
 * hold still. */
static enum mark_status keep_xor_lists(void)
{
    static const struct xor_keeper keeper = {keep_node, keep_site, NULL};
    enum mark_status status = MARK_DONE;
    mark_totals(&search.before);
    while (status == MARK_DONE && xor_lists_walk(mark_samples(), &keeper)) {
        search.findings.needs_exact = true;
        status = mark_drain(MARK_NO_DEADLINE);
    }
    count_marked();
    return status;
}

enum mark_status search_conclude(struct quarantine_plan *plan, bool is_sliced, bool *spares_more)
{
    *spares_more = false;
    if (!search.searches)
        return MARK_DONE;
    GENC_CHECK(search.stage == STAGE_DONE && !search.visit_roots);
    uint64_t began_ns = sys_now_ns();
    enum mark_status status = keep_xor_lists();
    if (is_sliced)
        samples_allow_repeats(mark_samples());
    /* The nodes that one list gained meanwhile may have crowded another's out of the samples. */
    if (is_sliced && search.findings.needs_exact)
        quarantine_cancel(plan);
    if (plan->expiring || search.full)
        keyed_sites_sample_lost(mark_samples(), search.full, search.is_whole);
    struct keyed_verdict verdict =
        keyed_sites_judge(mark_samples(), search.is_whole, search.is_exact && !is_sliced);
    search.findings.needs_exact |= verdict.needs_exact;
    bool is_unread = surroundings_take_failure();
    search.findings.needs_exact |= is_unread;
    if (is_unread || verdict.is_inconclusive || mark_samples()->ends.has_failed)
        quarantine_cancel(plan);
    *spares_more = verdict.spares_more;
    if (!verdict.spares_more)
        mark_name_counts(search.findings.name_counts);
    if (status == MARK_DONE && !verdict.spares_more)
        status = keyed_sites_keep_contents(search.full);
    search.spent_ns += sys_now_ns() - began_ns;
    return status;
}

/* A queue is dear to walk, and other doubts of its site are mostly its items too. */
static void find_heads(struct doubt_limits *limits, uintptr_t heads[FEW_DOUBTS])
{
    size_t count = mark_list_doubts(heads, FEW_DOUBTS);
    unsigned queue_site = 0;
    for (size_t i = 0, length = 0; i < count; i++) {
        struct block head = block_at(heads[i]);
        if (word_site(*head.word) == queue_site)
            continue;
        if (!endless_count_list(head, &length)) {
            queue_site = word_site(*head.word);
        } else if (length > limits->depth) {
            heads[limits->head_count++] = heads[i];
            limits->list_depth = GENC_MAX(limits->list_depth, length);
        }
    }
    limits->heads = heads;
}

enum mark_status search_keep_doubted(void)
{
    uint64_t began_ns = sys_now_ns();
    struct doubt_limits limits = {
        .most_bytes = DOUBTED_BYTES, .depth = DOUBTED_DEPTH, .offset_depth = DOUBTED_OFFSET_DEPTH};
    uintptr_t heads[FEW_DOUBTS];
    /* Without a search, nothing is reclaimed in this cycle. */
    if (search.searches)
        find_heads(&limits, heads);
    size_t bytes = 0;
    enum mark_status status = mark_doubted(limits, &bytes);
    search.findings.doubted_bytes = search.searches ? bytes : 0;
    search.findings.passing_bytes += search.findings.doubted_bytes;
    search.spent_ns += search.searches ? sys_now_ns() - began_ns : 0;
    return status;
}

const struct quarantine_findings *search_findings(void)
{
    return &search.findings;
}

uint64_t search_spent_ns(void)
{
    return search.spent_ns;
}
