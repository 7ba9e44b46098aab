#include "tools/genc/profile/profile.h"

#include "tools/genc/support/hash.h"
#include "tools/genc/support/printable.h"
#include "tools/genc/support/progress.h"
#include "tools/genc/symbols/binary.h"

/* One snapshot's indices, translated. */
struct import {
    struct profile *profile;
    const struct snapshot *snapshot;
    struct module **modules;
    struct location **frames;
    size_t *shares; /* by site */
};

static hashval_t module_hash(const void *item)
{
    const struct module *module = item;
    return htab_hash_string(*module->build_id ? module->build_id : module->raw_path);
}

/* One build is one module, under whatever name it was loaded. */
static int module_equal(const void *left, const void *right)
{
    const struct module *a = left, *b = right;
    return strcmp(a->build_id, b->build_id) == 0 &&
           (*a->build_id || strcmp(a->raw_path, b->raw_path) == 0);
}

static void module_free(void *item)
{
    struct module *module = item;
    free(module->raw_path);
    free(module->path);
    free(module->real_path);
    free(module->build_id);
    free(module->unnamed.items);
    free(module);
}

static hashval_t location_hash(const void *location)
{
    return (hashval_t)((const struct location *)location)->hash;
}

static int location_equal(const void *left, const void *right)
{
    const struct location *a = left, *b = right;
    return a->module == b->module && a->address == b->address && a->is_data == b->is_data;
}

static void location_free(void *location)
{
    symbols_free_frames(&((struct location *)location)->frames);
    free(location);
}

static hashval_t site_hash(const void *site)
{
    return ((const struct site *)site)->id;
}

static int site_equal(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return a->id == b->id && a->depth == b->depth &&
           memcmp(a->stack, b->stack, a->depth * sizeof(struct location *)) == 0;
}

static void site_free(void *site)
{
    free(((struct site *)site)->encodings);
    free(site);
}

struct profile *profile_new(void)
{
    struct profile *profile = XCNEW(struct profile);
    profile->module_table = htab_create(0, module_hash, module_equal, module_free);
    profile->location_table = htab_create(0, location_hash, location_equal, location_free);
    profile->site_table = htab_create(0, site_hash, site_equal, site_free);
    return profile;
}

void profile_free(struct profile *profile)
{
    ARRAY_EACH (process, profile->processes) {
        free(process->command);
        free(process->executable);
        free(process->failure);
        free(process->imprecision);
        free(process->suppressions);
        free(process->samples.items);
    }
    ARRAY_EACH (root, profile->roots)
        free(root->name);
    ARRAY_EACH (gap, profile->gaps)
        free(*gap);
    htab_delete(profile->site_table);
    htab_delete(profile->location_table);
    htab_delete(profile->module_table);
    void *arrays[] = {profile->processes.items, profile->modules.items,   profile->locations.items,
                      profile->sites.items,     profile->losses.items,    profile->roots.items,
                      profile->holders.items,   profile->bad_frees.items, profile->shares.items,
                      profile->sets.items,      profile->reached.items,   profile->gaps.items};
    for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
        free(arrays[i]);
    free(profile);
}

/* Returns the table's equal of `item`, which is `item` itself if there was none. */
static void *intern(htab_t table, void *item)
{
    void **slot = htab_find_slot(table, item, INSERT);
    if (*slot)
        table->del_f(item);
    else
        *slot = item;
    return *slot;
}

static struct module *import_module(struct import *import, const struct snapshot_module *record)
{
    struct profile *profile = import->profile;
    struct module *module = XNEW(struct module);
    const char *path = import->snapshot->text.items + record->path_text;
    *module = (struct module){
        .raw_path = xstrdup(path),
        .path = printable(path),
        .build_id = binary_format_build_id(record->build_id, record->build_id_bytes),
        .index = profile->modules.count,
        .end = record->end - record->bias,
    };
    module = intern(profile->module_table, module);
    if (module->index == profile->modules.count)
        ARRAY_PUSH(profile->modules, module);
    module->loading = (struct loading){import->snapshot->process->pid, record->start};
    return module;
}

static struct location *import_location(struct import *import, uint32_t module, uint64_t address,
                                        bool is_data)
{
    struct profile *profile = import->profile;
    struct location *location = XNEW(struct location);
    *location = (struct location){
        .address = address, .index = profile->locations.count, .is_data = is_data};
    if (module != SNAPSHOT_NONE) {
        location->module = import->modules[module];
        location->address -= import->snapshot->modules.items[module].bias;
        location->hash = module_hash(location->module);
    }
    location->hash = hash_number(location->hash << 32, location->address);
    location = intern(profile->location_table, location);
    if (location->index == profile->locations.count)
        ARRAY_PUSH(profile->locations, location);
    return location;
}

static struct site *import_stack(struct import *import, struct snapshot_stack stack)
{
    struct profile *profile = import->profile;
    struct site *site = xcalloc(1, sizeof *site + stack.count * sizeof(struct location *));
    uint64_t hash = 0;
    for (uint32_t i = 0; i < stack.count; i++) {
        site->stack[i] = import->frames[import->snapshot->stacks.items[stack.first + i]];
        hash = hash_number(hash, site->stack[i]->hash);
    }
    site->id = (uint32_t)hash;
    site->index = profile->sites.count;
    site->first_share = site->last_share = NO_SHARE;
    site->depth = stack.count;
    site = intern(profile->site_table, site);
    if (site->index == profile->sites.count)
        ARRAY_PUSH(profile->sites, site);
    return site;
}

/* The site's share in the process that is being added. */
static size_t share_of(struct profile *profile, struct site *site)
{
    size_t process = profile->processes.count - 1, added = profile->shares.count;
    if (site->last_share == NO_SHARE)
        site->first_share = added;
    else if (profile->shares.items[site->last_share].process != process)
        profile->shares.items[site->last_share].next = added;
    else
        return site->last_share;
    ARRAY_PUSH(profile->shares, (struct share){.site = site, .process = process, .next = NO_SHARE});
    return site->last_share = added;
}

static size_t import_site(struct import *import, const struct snapshot_site *record)
{
    const struct snapshot_amount amounts[AMOUNT_KINDS] = {
        [AMOUNT_DIRECT] = record->direct,       [AMOUNT_INDIRECT] = record->indirect,
        [AMOUNT_RECLAIMED] = record->reclaimed, [AMOUNT_ENCODED] = record->encoded,
        [AMOUNT_LIVE] = record->live,           [AMOUNT_PEAK] = record->peak,
        [AMOUNT_ALLOCATED] = record->allocated, [AMOUNT_TEMPORARY] = record->temporary};
    size_t share = share_of(import->profile, import_stack(import, record->stack));
    for (enum amount_kind kind = 0; kind < AMOUNT_KINDS; kind++)
        share_give(&import->profile->shares.items[share], kind, amounts[kind]);
    return share;
}

static struct site *imported_site(const struct import *import, uint32_t site)
{
    return import->profile->shares.items[import->shares[site]].site;
}

static void import_encoding(struct import *import, const struct snapshot_encoding *record)
{
    struct site *site = imported_site(import, record->site);
    char *name = printable(import->snapshot->text.items + record->name_text);
    char *listed = formatted(", %s, ", site->encodings ?: ""), *sought = formatted(", %s, ", name);
    if (!strstr(listed, sought)) {
        char *list = site->encodings ? formatted("%s, %s", site->encodings, name) : xstrdup(name);
        free(site->encodings);
        site->encodings = list;
    }
    free(sought);
    free(listed);
    free(name);
}

static size_t shifted(uint32_t index, size_t first)
{
    return index == SNAPSHOT_NONE ? SIZE_MAX : first + index;
}

static void import_losses(struct import *import)
{
    struct profile *profile = import->profile;
    const struct snapshot *snapshot = import->snapshot;
    const size_t *shares = import->shares, first_set = profile->sets.count;
    ARRAY_EACH (set, snapshot->site_sets)
        ARRAY_PUSH(profile->sets,
                   (struct share_set){
                       set->site == SNAPSHOT_NONE ? NO_SHARE : shares[set->site],
                       {shifted(set->subsets[0], first_set), shifted(set->subsets[1], first_set)}});
    ARRAY_EACH (reached, snapshot->reached)
        ARRAY_PUSH(profile->reached,
                   (struct reached){shares[reached->site], first_set + reached->set,
                                    reached->direct, reached->indirect});
    ARRAY_EACH (record, snapshot->losses) {
        struct loss loss = {shares[record->site], shares[record->direct_site], record->amount};
        ARRAY_PUSH(profile->losses, loss);
        if (snapshot->reached.count)
            continue;
        ARRAY_PUSH(profile->reached,
                   (struct reached){loss.share, profile->sets.count, .indirect = loss.amount});
        ARRAY_PUSH(profile->sets, (struct share_set){loss.direct_share, {NO_SHARE, NO_SHARE}});
    }
}

static char *optional_text(const struct snapshot *snapshot, uint32_t offset)
{
    return snapshot->text.items[offset] ? printable(snapshot->text.items + offset) : NULL;
}

static void import_process(struct profile *profile, const struct snapshot *snapshot)
{
    const struct snapshot_process *record = snapshot->process;
    const char *suppressions = snapshot->text.items + record->suppressions_text;
    struct process process = {
        .record = *record,
        .command = printable(snapshot->text.items + record->command_text),
        .executable = optional_text(snapshot, record->executable_text),
        .failure = optional_text(snapshot, record->failure_text),
        .imprecision = optional_text(snapshot, record->imprecision_text),
        .suppressions = *suppressions ? xstrdup(suppressions) : NULL,
        .version = snapshot->version,
        .peak_ns = snapshot->counters.peak_ns,
    };
    if (!process.executable)
        process.executable = xstrndup(process.command, strcspn(process.command, " "));
    ARRAY_EACH (sample, snapshot->samples)
        ARRAY_PUSH(process.samples, *sample);
    ARRAY_PUSH(profile->processes, process);
}

static void import_paths(struct import *import)
{
    struct profile *profile = import->profile;
    const struct snapshot *snapshot = import->snapshot;
    size_t first_root = profile->roots.count, first_holder = profile->holders.count;
    ARRAY_EACH (record, snapshot->roots) {
        struct root root = {.kind = record->kind,
                            .pid = snapshot->process->pid,
                            .tid = record->tid,
                            .address = record->address,
                            .name = printable(snapshot->text.items + record->name_text)};
        if (record->frame != SNAPSHOT_NONE) {
            /* A return address, which after a call to exit lies in the next function. */
            const struct snapshot_frame *frame = &snapshot->frames.items[record->frame];
            root.location = import_location(import, frame->module, frame->address - 1, false);
        } else if (record->module != SNAPSHOT_NONE && record->kind == SNAPSHOT_ROOT_MODULE) {
            root.location = import_location(import, record->module, record->address, true);
        }
        ARRAY_PUSH(profile->roots, root);
    }
    ARRAY_EACH (record, snapshot->holders) {
        ARRAY_PUSH(profile->holders,
                   (struct holder){imported_site(import, record->site), first_root + record->root,
                                   shifted(record->parent, first_holder), record->held,
                                   record->retained});
    }
}

void profile_add(struct profile *profile, const struct snapshot *snapshot)
{
    struct import import = {profile, snapshot, XNEWVEC(struct module *, snapshot->modules.count),
                            XNEWVEC(struct location *, snapshot->frames.count),
                            XNEWVEC(size_t, snapshot->sites.count)};
    import_process(profile, snapshot);
    for (size_t i = 0; i < snapshot->modules.count; i++)
        import.modules[i] = import_module(&import, &snapshot->modules.items[i]);
    for (size_t i = 0; i < snapshot->frames.count; i++) {
        const struct snapshot_frame *frame = &snapshot->frames.items[i];
        import.frames[i] = import_location(&import, frame->module, frame->address, false);
    }
    for (size_t i = 0; i < snapshot->sites.count; i++) {
        progress_show("reading sites", i, snapshot->sites.count);
        import.shares[i] = import_site(&import, &snapshot->sites.items[i]);
    }
    ARRAY_EACH (encoding, snapshot->encodings)
        import_encoding(&import, encoding);
    import_losses(&import);
    ARRAY_EACH (bad, snapshot->bad_frees)
        ARRAY_PUSH(profile->bad_frees,
                   (struct bad_free){bad->kind, import_stack(&import, bad->stack),
                                     import_stack(&import, bad->allocation), bad->count,
                                     profile->processes.count - 1});
    import_paths(&import);
    free(import.modules);
    free(import.frames);
    free(import.shares);
}

void profile_add_gap(struct profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *raw = vformatted(format, arguments);
    va_end(arguments);
    ARRAY_PUSH(profile->gaps, printable(raw));
    free(raw);
}

void profile_note_main(struct profile *profile, uint32_t pid, int signal)
{
    struct process *last = NULL;
    ARRAY_EACH (process, profile->processes)
        if (process->record.pid == pid)
            last = process;
    if (!last)
        return;
    last->is_main = true;
    last->record.signal = (uint32_t)signal;
}

void share_give(struct share *share, enum amount_kind kind, struct snapshot_amount amount)
{
    amount_add(&share->amounts[kind], amount);
    amount_add(&share->site->amounts[kind], amount);
}

struct snapshot_amount share_take(struct share *share, enum amount_kind kind,
                                  struct snapshot_amount amount)
{
    if (amount.bytes > share->amounts[kind].bytes || amount.blocks > share->amounts[kind].blocks)
        amount = share->amounts[kind];
    share_give(share, kind, amount_negated(amount));
    return amount;
}

void profile_negate(struct profile *profile)
{
    ARRAY_EACH (site, profile->sites)
        for (int kind = 0; kind < AMOUNT_KINDS; kind++)
            (*site)->amounts[kind] = amount_negated((*site)->amounts[kind]);
    ARRAY_EACH (share, profile->shares)
        for (int kind = 0; kind < AMOUNT_KINDS; kind++)
            share->amounts[kind] = amount_negated(share->amounts[kind]);
}
