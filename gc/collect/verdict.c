#include "gc/collect/verdict.h"

#include "base/sys.h"
#include "gc/collect/quarantine/handed_on.h"
#include "gc/heap/span.h"
#include "gc/heap/stale.h"

/* Marking seldom opens an account. */
enum { SPARE_ACCOUNTS = 64, SPANS_PER_CLOCK_READ = 8 };

/* What marking changes of an origin, other than its waiting blocks. */
struct account {
    unsigned site, class_index;
    ptrdiff_t held_bytes;
    bool is_convicted, site_is_convicted, site_is_keyed, site_is_sole_keyed, site_has_rings;
};

/* The accounts are followed by a state for each word, which is 0 where there was no block. */
struct verdict {
    struct verdict_summary summary;
    struct stale_kinds stale;
    size_t white_count, account_count;
    struct account accounts[];
};

static struct progress {
    size_t account_limit, word_limit;
    size_t span;
    size_t white_count; /* of blocks that are still there */
} progress;

size_t verdict_open(void)
{
    progress = (struct progress){.account_limit = origins_count() + SPARE_ACCOUNTS,
                                 .word_limit = words_number_limit()};
    return sizeof(struct verdict) + progress.account_limit * sizeof(struct account) +
           progress.word_limit;
}

static uint8_t *states_of(const struct verdict *verdict, size_t span)
{
    return (uint8_t *)(verdict->accounts + progress.account_limit) +
           words_number(span_unit(span)->words);
}

bool verdict_write(void *room, const struct verdict_summary *summary)
{
    struct verdict *verdict = room;
    *verdict = (struct verdict){.summary = *summary, .stale = stale_kinds()};
    FOR_EACH_ORIGIN (origin) {
        const struct site_account *site = origin->site;
        if (verdict->account_count == progress.account_limit)
            return false;
        verdict->accounts[verdict->account_count++] = (struct account){
            site->site,         origin->class_index, origin->held_bytes,  origin->is_convicted,
            site->is_convicted, site->is_keyed,      site->is_sole_keyed, site->has_rings};
    }
    size_t white_count = 0;
    FOR_EACH_SPAN (span) {
        const slot_word *words = span_unit(span)->words;
        uint8_t *states = states_of(verdict, span);
        for (size_t slot = 0, count = span_slot_count(span); slot < count; slot++) {
            bool is_block = word_is_block(words[slot]);
            unsigned state = word_state(words[slot]) & ~STATE_WATCHED;
            states[slot] = (uint8_t)(is_block ? state : 0);
            white_count += is_block & !colour_is_black(state);
        }
    }
    verdict->white_count = white_count;
    return true;
}

/* As with any marker, a slot that is being freed and reused may be blackened, which only keeps the
 * new block. The sweep works out the span's other facts. */
static void apply_span(const struct verdict *verdict, size_t span, struct origin_changes *changes)
{
    const struct unit *unit = span_unit(span);
    slot_word *words = unit->words;
    const uint8_t *states = states_of(verdict, span);
    size_t count =
        GENC_MIN(span_slot_count(span), size_minus(progress.word_limit, words_number(words)));
    size_t white_count = 0;
    for (size_t slot = 0; slot < count; slot++) {
        slot_word word = GENC_LOAD(words[slot]);
        unsigned state = word_state(word);
        if (!word_is_block(word) || state_is_new(state))
            continue;
        bool is_black = colour_is_black(states[slot]);
        white_count += !is_black;
        if (GENC_UNLIKELY(state_is_lost(state) && is_black)) {
            origin_changes_add(changes, word, unit->class_index, -(ptrdiff_t)unit->slot_bytes);
            GENC_STORE(span_facts(span)->has_old, true);
        }
        if (is_black)
            word_set_state(&words[slot], states[slot] | (state & STATE_WATCHED));
    }
    progress.white_count += white_count;
}

bool verdict_apply(const void *verdict, uint64_t deadline_ns)
{
    struct origin_changes changes = {0};
    for (unsigned count = 1; (progress.span = span_next(progress.span + 1)); count++) {
        handed_on_note_verdict(progress.span);
        apply_span(verdict, progress.span, &changes);
        if (count % SPANS_PER_CLOCK_READ == 0 && sys_now_ns() >= deadline_ns)
            break;
    }
    origin_changes_settle(&changes);
    return !progress.span;
}

const struct verdict_summary *verdict_accept(const void *room)
{
    const struct verdict *verdict = room;
    if (progress.white_count != verdict->white_count)
        return NULL;
    for (size_t i = 0; i < verdict->account_count; i++) {
        const struct account *account = &verdict->accounts[i];
        struct origin *origin = origin_get(account->site, account->class_index);
        /* Without memory for a new one, this is the account that all such origins share. */
        if (origin != origin_find(account->site, account->class_index))
            continue;
        origin_charge(origin, account->held_bytes);
        origin->is_convicted = account->is_convicted;
        origin->site->is_convicted = account->site_is_convicted;
        origin->site->is_keyed = account->site_is_keyed;
        origin->site->is_sole_keyed = account->site_is_sole_keyed;
        origin->site->has_rings = account->site_has_rings;
    }
    stale_set_kinds(&verdict->stale);
    return &verdict->summary;
}
