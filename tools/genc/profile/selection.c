#include "tools/genc/profile/selection.h"

#include "tools/genc/support/printable.h"
#include "tools/genc/support/strings.h"

#include <fnmatch.h>
#include <signal.h>
#include <unistd.h>

/* Without "." and "..", repeated slashes, or a slash at the end. */
static char *normalised(const char *path)
{
    char *copy = xstrdup(path), *result = xcalloc(strlen(path) + 2, 1), *end = result;
    for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
        if (strcmp(part, "..") == 0)
            end = memrchr(result, '/', (size_t)(end - result)) ?: result;
        else if (*part && strcmp(part, ".") != 0)
            end = stpcpy(part == copy ? end : stpcpy(end, "/"), part);
    }
    *end = '\0';
    free(copy);
    return result;
}

/* Programs are known by paths without links, so the same goes for the part before any wildcard. */
static char *without_links(const char *pattern)
{
    const char *wildcard = strpbrk(pattern, "*?[");
    const char *rest = wildcard ? memrchr(pattern, '/', (size_t)(wildcard - pattern)) : NULL;
    if (!rest)
        rest = wildcard ? pattern : strchr(pattern, '\0');
    char *fixed = xstrndup(pattern, (size_t)(rest - pattern)), *real = realpath(fixed, NULL);
    char *result = concat(real ?: fixed, rest, NULL);
    free(real);
    free(fixed);
    return result;
}

void selection_add(process_patterns *patterns, const char *pattern)
{
    if (!strchr(pattern, '/')) {
        ARRAY_PUSH(*patterns, printable(pattern));
        return;
    }
    char *here = strchr("/*", *pattern) ? NULL : getcwd(NULL, 0);
    char *whole = here ? concat(here, "/", pattern, NULL) : xstrdup(pattern);
    char *plain = normalised(whole), *direct = without_links(*plain ? plain : "/*");
    ARRAY_PUSH(*patterns, printable(direct));
    free(direct);
    free(plain);
    free(whole);
    free(here);
}

bool selection_is_build_tool(const char *program)
{
    static const char *const tools[] = {"make", "gmake", "ninja", "meson", "ctest", "cmake"};
    for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
        if (strcmp(basename(program), tools[i]) == 0)
            return true;
    return false;
}

static bool matches_path(const char *pattern, const char *path)
{
    if (!strchr(pattern, '/'))
        return fnmatch(pattern, basename(path), 0) == 0;
    /* A folder's own name may have brackets in it. */
    return fnmatch(pattern, path, FNM_LEADING_DIR) == 0 ||
           (string_starts(path, pattern) && strchr("/", path[strlen(pattern)]));
}

/* A program goes by its file's name, and by the one that it was run by: dash and sh. */
static bool matches(const process_patterns *patterns, const struct process *process)
{
    char *given = xstrndup(process->command, strcspn(process->command, " "));
    bool found = false;
    ARRAY_EACH (pattern, *patterns)
        found |= matches_path(*pattern, process->executable) || matches_path(*pattern, given);
    free(given);
    return found;
}

/* By process: whether any of its stacks passes through a module that is not the distribution's. A
 * bad free counts as well, whoever made it: under glibc it would have ended the process. */
static bool *find_own_code(const struct profile *profile)
{
    bool *has_own_code = XCNEWVEC(bool, profile->processes.count);
    ARRAY_EACH (bad, profile->bad_frees)
        has_own_code[bad->process] = true;
    ARRAY_EACH (share, profile->shares) {
        for (size_t i = 0; i < share->site->depth && !has_own_code[share->process]; i++) {
            const struct module *module = share->site->stack[i]->module;
            has_own_code[share->process] = module && !owner_is_system_path(module->path);
        }
    }
    return has_own_code;
}

/* A process that ran without genc may have run the chosen programs unseen, so only --skip excuses
 * it. The system's programs die of SIGPIPE in every pipeline. */
static void choose(const struct selection *selection, struct process *process, bool has_own_code)
{
    const struct snapshot_process *record = &process->record;
    bool may_hide_others = record->cause == SNAPSHOT_UNCHECKED && !record->signal;
    if (matches(&selection->skip, process)) {
        process->is_left_out = process->is_excused = true;
    } else if (selection->only.count && !matches(&selection->only, process)) {
        process->is_left_out = true;
        process->is_excused = !may_hide_others;
    } else if (selection->skips_system && !has_own_code &&
               owner_is_system_path(process->executable)) {
        process->is_left_out = true;
        process->is_excused = !process->failure && (!record->signal || record->signal == SIGPIPE);
    }
    process->is_excused &= !(process->is_main && record->signal);
}

struct snapshot_amount selection_apply(const struct selection *selection, struct profile *profile)
{
    struct snapshot_amount lost = {0};
    if (!selection->only.count && !selection->skip.count && !selection->skips_system)
        return lost;
    bool *has_own_code = find_own_code(profile), is_any_chosen = false;
    for (size_t i = 0; i < profile->processes.count; i++) {
        choose(selection, &profile->processes.items[i], has_own_code[i]);
        is_any_chosen |= !profile->processes.items[i].is_left_out;
    }
    free(has_own_code);
    if (!is_any_chosen && selection->only.count)
        profile_add_gap(profile, "no process matches --only, so nothing was checked");
    else if (!is_any_chosen && selection->skips_system)
        profile_add_gap(profile, "only the system's programs ran; --only can choose among them");

    ARRAY_EACH (share, profile->shares) {
        if (!profile->processes.items[share->process].is_left_out)
            continue;
        amount_add(&lost, amount_lost(share->amounts));
        for (enum amount_kind kind = 0; kind < AMOUNT_KINDS; kind++)
            share_take(share, kind, share->amounts[kind]);
    }
    return lost;
}
