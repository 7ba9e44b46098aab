#include "tools/genc/profile/profile.h"

#include "tools/genc/support/printable.h"
#include "tools/genc/support/progress.h"
#include "tools/genc/symbols/binary.h"

/* One snapshot's indices, translated. */
struct import {
    struct profile *profile;
    const struct snapshot *snapshot;
    struct module **modules;
    struct location **frames;
    struct site **sites;
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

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

struct profile *profile_new(void)
{
    struct profile *profile = XCNEW(struct profile);
    profile->module_table = htab_create(0, module_hash, module_equal, module_free);
    profile->location_table = htab_create(0, location_hash, location_equal, location_free);
    profile->site_table = htab_create(0, site_hash, site_equal, free);
    return profile;
}

void profile_free(struct profile *profile)
{
    ARRAY_EACH (process, profile->processes) {
        free(process->command);
        free(process->failure);
        free(process->samples.items);
    }
    ARRAY_EACH (root, profile->roots)
        free(root->name);
    htab_delete(profile->site_table);
    htab_delete(profile->location_table);
    htab_delete(profile->module_table);
    void *arrays[] = {profile->processes.items, profile->modules.items,  profile->locations.items,
                      profile->sites.items,     profile->losses.items,   profile->roots.items,
                      profile->holders.items,   profile->bad_frees.items};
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
    location->hash = mix(location->hash << 32, location->address);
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
        hash = mix(hash, site->stack[i]->hash);
    }
    site->id = (uint32_t)hash;
    site->index = profile->sites.count;
    site->depth = stack.count;
    site = intern(profile->site_table, site);
    if (site->index == profile->sites.count)
        ARRAY_PUSH(profile->sites, site);
    return site;
}

static struct site *import_site(struct import *import, const struct snapshot_site *record)
{
    struct site *site = import_stack(import, record->stack);
    amount_add(&site->amounts[AMOUNT_DIRECT], record->direct);
    amount_add(&site->amounts[AMOUNT_INDIRECT], record->indirect);
    amount_add(&site->amounts[AMOUNT_RECLAIMED], record->reclaimed);
    amount_add(&site->amounts[AMOUNT_LIVE], record->live);
    return site;
}

static void import_process(struct profile *profile, const struct snapshot *snapshot)
{
    const char *failure = snapshot->text.items + snapshot->process->failure_text;
    struct process process = {
        .record = *snapshot->process,
        .command = printable(snapshot->text.items + snapshot->process->command_text),
        .failure = *failure ? printable(failure) : NULL,
    };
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
        if (record->frame != SNAPSHOT_NONE)
            root.location = import->frames[record->frame];
        else if (record->module != SNAPSHOT_NONE && record->kind == SNAPSHOT_ROOT_MODULE)
            root.location = import_location(import, record->module, record->address, true);
        ARRAY_PUSH(profile->roots, root);
    }
    ARRAY_EACH (record, snapshot->holders) {
        size_t parent = record->parent == SNAPSHOT_NONE ? NO_HOLDER : first_holder + record->parent;
        ARRAY_PUSH(profile->holders,
                   (struct holder){import->sites[record->site], first_root + record->root, parent,
                                   record->held, record->retained});
    }
}

void profile_add(struct profile *profile, const struct snapshot *snapshot)
{
    struct import import = {profile, snapshot, XNEWVEC(struct module *, snapshot->modules.count),
                            XNEWVEC(struct location *, snapshot->frames.count),
                            XNEWVEC(struct site *, snapshot->sites.count)};
    import_process(profile, snapshot);
    for (size_t i = 0; i < snapshot->modules.count; i++)
        import.modules[i] = import_module(&import, &snapshot->modules.items[i]);
    for (size_t i = 0; i < snapshot->frames.count; i++) {
        const struct snapshot_frame *frame = &snapshot->frames.items[i];
        import.frames[i] = import_location(&import, frame->module, frame->address, false);
    }
    for (size_t i = 0; i < snapshot->sites.count; i++) {
        progress_show("reading sites", i, snapshot->sites.count);
        import.sites[i] = import_site(&import, &snapshot->sites.items[i]);
    }
    ARRAY_EACH (loss, snapshot->losses)
        ARRAY_PUSH(profile->losses, (struct loss){import.sites[loss->site],
                                                  import.sites[loss->direct_site], loss->amount});
    ARRAY_EACH (bad, snapshot->bad_frees)
        ARRAY_PUSH(profile->bad_frees,
                   (struct bad_free){bad->kind, import_stack(&import, bad->stack),
                                     import_stack(&import, bad->allocation), bad->count});
    import_paths(&import);
    free(import.modules);
    free(import.frames);
    free(import.sites);
}

void profile_negate(struct profile *profile)
{
    ARRAY_EACH (site, profile->sites)
        for (int kind = 0; kind < AMOUNT_KINDS; kind++)
            (*site)->amounts[kind] = amount_negated((*site)->amounts[kind]);
}
