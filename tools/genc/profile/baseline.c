#include "tools/genc/profile/baseline.h"

#include "tools/genc/profile/fingerprint.h"
#include "tools/genc/profile/names.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/hash.h"
#include "tools/genc/support/printable.h"
#include "tools/genc/support/strings.h"
#include "tools/genc/symbols/shorten.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>

enum { MAX_FILE_MIB = 1024 };

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static uint64_t number_at(const json_t *object, const char *key)
{
    double number = json_number_value(json_object_get(object, key));
    return number > 0 && number < 0x1p63 ? (uint64_t)number : 0;
}

static struct baseline_call read_call(const json_t *leak)
{
    struct fingerprint print = {0};
    const json_t *stack = json_object_get(leak, "stack");
    for (size_t i = 0; i < json_array_size(stack); i++) {
        const json_t *frame = json_array_get(stack, i);
        char *name = shorten_name(text_at(frame, "function"));
        fingerprint_add(&print, &(struct fingerprint_frame){
                                    name, text_at(frame, "file"), text_at(frame, "module"),
                                    (unsigned)number_at(frame, "line"),
                                    strtoull(text_at(frame, "offset") ?: "", NULL, 16)});
        free(name);
    }
    fingerprint_finish(&print);
    return (struct baseline_call){.names = print.names,
                                  .lines = print.lines,
                                  .code =
                                      (uint32_t)strtoul(text_at(leak, "code_hash") ?: "", NULL, 16),
                                  .amount = {number_at(leak, "bytes"), number_at(leak, "blocks")}};
}

static json_t *load(const char *path)
{
    bytes file = {0};
    size_t limit = (size_t)MAX_FILE_MIB << 20;
    if (!bytes_read_file(&file, AT_FDCWD, path, limit + 1))
        fail_usage("cannot read %s: %s", path, strerror(errno));
    if (file.count > limit)
        fail_usage("%s is larger than the limit of %d MiB for a baseline", path, MAX_FILE_MIB);
    if (strlen(file.items) != file.count)
        fail_usage("%s holds NUL bytes; a baseline is a JSON report, in UTF-8", path);
    json_error_t error;
    json_t *report = json_loads(string_trim(file.items), 0, &error);
    if (!report)
        fail_usage("%s:%d: %s; a baseline is a report written with --format json", path, error.line,
                   error.text);
    free(file.items);
    return report;
}

void baseline_read(struct baseline *baseline, const char *path)
{
    static const char *const lists[] = {"leaks", "known_leaks"};
    json_t *report = load(path);
    if (!json_is_array(json_object_get(report, "leaks")))
        fail_usage("%s has no list of leaks; a baseline is a report written with --format json",
                   path);
    if (number_at(report, "omitted_leaks") || number_at(report, "omitted_known_leaks"))
        fail_usage("%s lacks some of its run's leaks; write the baseline without --limit", path);
    for (size_t k = 0; k < ARRAY_SIZE(lists); k++) {
        const json_t *leaks = json_object_get(report, lists[k]);
        for (size_t i = 0; i < json_array_size(leaks); i++) {
            const json_t *leak = json_array_get(leaks, i);
            if (!json_is_array(json_object_get(leak, "stack")) || !number_at(leak, "blocks"))
                fail_usage("%s: item %zu of \"%s\" needs a stack and a number of blocks", path,
                           i + 1, lists[k]);
            ARRAY_PUSH(baseline->calls, read_call(leak));
        }
    }
    json_decref(report);
    baseline->path = printable(path);
}

static int by_lines(const void *left, const void *right)
{
    const struct baseline_call *a = left, *b = right;
    return ORDER(a->names, b->names) ?: ORDER(a->lines, b->lines);
}

/* A compiler may copy a call, and a site may have leaks of several kinds. */
static void merge(baseline_calls *calls)
{
    ARRAY_SORT(*calls, by_lines);
    size_t count = 0;
    ARRAY_EACH (call, *calls) {
        if (count && by_lines(&calls->items[count - 1], call) == 0)
            amount_add(&calls->items[count - 1].amount, call->amount);
        else
            calls->items[count++] = *call;
    }
    calls->count = count;
}

enum { SAME_CODE = 1, SAME_SIZE = 2, SAME_COUNT = 4 };

typedef ARRAY(struct baseline_call *) call_list;

static int by_key(const void *left, const void *right)
{
    const struct baseline_call *const *a = left, *const *b = right;
    return ORDER((*a)->key, (*b)->key) ?: ORDER((*b)->amount.bytes, (*a)->amount.bytes);
}

static call_list unpaired(const baseline_calls *calls, unsigned likeness)
{
    call_list list = {0};
    ARRAY_EACH (call, *calls) {
        uint64_t size = call->amount.bytes / (call->amount.blocks ?: 1);
        call->key = hash_number(call->names, likeness & SAME_CODE ? call->code : 0);
        call->key = hash_number(call->key, likeness & SAME_SIZE ? size : 0);
        call->key = hash_number(call->key, likeness & SAME_COUNT ? call->amount.blocks : 0);
        if (!call->partner)
            ARRAY_PUSH(list, call);
    }
    ARRAY_SORT(list, by_key);
    return list;
}

/* Partners have the same functions. They must also have the same code, which survives moved lines
 * and varying sizes, or else lose exactly as much, which survives an edited line. */
static void pair(baseline_calls *earlier, baseline_calls *current)
{
    static const unsigned rounds[] = {SAME_CODE | SAME_SIZE | SAME_COUNT, SAME_CODE | SAME_SIZE,
                                      SAME_CODE, SAME_SIZE | SAME_COUNT};
    for (size_t round = 0; round < ARRAY_SIZE(rounds); round++) {
        call_list old = unpaired(earlier, rounds[round]), new = unpaired(current, rounds[round]);
        for (size_t i = 0, k = 0; i < old.count && k < new.count;) {
            int order = ORDER(old.items[i]->key, new.items[k]->key);
            if (order == 0) {
                old.items[i]->partner = new.items[k];
                new.items[k]->partner = old.items[i];
            }
            i += order <= 0;
            k += order >= 0;
        }
        free(old.items);
        free(new.items);
    }
}

static bool can_be_known(const struct site *site)
{
    return site->depth && amount_lost(site->amounts).blocks;
}

static struct baseline_call call_of(const struct site *site)
{
    struct fingerprint print = fingerprint_of_site(site);
    return (struct baseline_call){.names = print.names,
                                  .lines = print.lines,
                                  .code = fingerprint_code(site),
                                  .amount = amount_lost(site->amounts)};
}

static void make_known(struct profile *profile, const struct site *site)
{
    for (size_t i = site->first_share; i != NO_SHARE; i = profile->shares.items[i].next) {
        struct share *share = &profile->shares.items[i];
        for (enum amount_kind kind = 0; kind <= AMOUNT_RECLAIMED; kind++)
            share_give(share, AMOUNT_KNOWN, share_take(share, kind, share->amounts[kind]));
    }
}

struct baseline_result baseline_apply(struct baseline *baseline, struct profile *profile)
{
    ARRAY_EACH (site, profile->sites)
        if (can_be_known(*site))
            names_want_site(*site);
    names_resolve(profile);
    baseline_calls current = {0};
    ARRAY_EACH (site, profile->sites)
        if (can_be_known(*site))
            ARRAY_PUSH(current, call_of(*site));
    merge(&baseline->calls);
    merge(&current);
    pair(&baseline->calls, &current);

    struct baseline_result result = {.grown_from = XCNEWVEC(uint64_t, profile->sites.count)};
    ARRAY_EACH (call, baseline->calls)
        result.unseen_calls += !call->partner;
    ARRAY_EACH (site, profile->sites) {
        if (!current.count || !can_be_known(*site))
            continue;
        struct baseline_call sought = call_of(*site);
        const struct baseline_call *call =
            bsearch(&sought, current.items, current.count, sizeof sought, by_lines);
        if (!call->partner)
            continue;
        make_known(profile, *site);
        if (call->amount.blocks > call->partner->amount.blocks)
            result.grown_from[(*site)->index] = call->partner->amount.blocks;
    }
    free(current.items);
    return result;
}
