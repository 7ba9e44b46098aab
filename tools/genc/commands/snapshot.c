/* genc snapshot */
#include "tools/genc/commands/cli.h"
#include "tools/genc/commands/inputs.h"
#include "tools/genc/process/tree.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/output.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

/* The names are the library's, so one folder can take any number of rounds. */
static void save_in_folder(const snapshots *all, const char *folder)
{
    if (mkdir(folder, S_IRWXU) != 0 && errno != EEXIST)
        fail("cannot make %s: %s", folder, strerror(errno));
    ARRAY_EACH (snapshot, *all) {
        const struct snapshot_process *process = snapshot->process;
        char *path = formatted("%s/genc-%" PRIu32 "-%" PRIu64 "-%06" PRIu32 SNAPSHOT_SUFFIX, folder,
                               process->pid, process->start_ns / 1000, process->sequence);
        output_save(path, snapshot->file.items, snapshot->file.count);
        free(path);
    }
}

static int run(struct settings *settings)
{
    pid_t pid = inputs_require_pid(settings->operands[0]);
    bool is_tree = settings->given & BIT(OPTION_TREE);
    const char *path = settings->output;
    int error = path ? 0 : output_error("genc" SNAPSHOT_SUFFIX);
    if (error)
        fail("cannot write in this folder: %s; give a file with -o", strerror(error));
    if (path && is_tree && !output_is_file(path))
        fail_usage("with --tree, -o takes a folder");
    if (path && output_is_terminal(path))
        fail_usage("a snapshot is binary; give a file with -o, or use genc report %d", pid);

    snapshots all = {0};
    inputs_add_process(&all, pid, settings->timeout_ns);
    const struct snapshot *top = &all.items[0];
    char name[64];
    snprintf(name, sizeof name, "genc-%d-%" PRIu32 "%s", pid, top->process->sequence,
             is_tree ? "" : SNAPSHOT_SUFFIX);
    if (is_tree)
        save_in_folder(&all, path ?: name);
    else
        output_save(path ?: name, top->file.items, top->file.count);
    if (!path)
        puts(name);
    tree_report_failures(&all, "could not be checked");
    if (top->process->recording == SNAPSHOT_RECORDED_NONE)
        notice("the process records no stacks, only each block's caller; genc set %s%d stacks=all "
               "turns them on",
               is_tree ? "--tree " : "", pid);
    inputs_free(&all);
    return 0;
}

const struct command command_snapshot = {
    .name = "snapshot",
    .summary = "Capture the heap of a running process",
    .operands = "PID",
    .help =
        "Ask a process that runs under genc to check its heap, and save the answer for genc "
        "report, diff and why. The process pauses for the check and then carries on. A snapshot "
        "holds stacks and sizes, never the contents of a block. Without --output it is saved as "
        "genc-PID-N.snap, and that name is printed. With --tree, the output is a folder with a "
        "snapshot of each process."
        "\vExample:\n"
        "  genc run --stacks all -- ./server &\n"
        "  genc snapshot -o before.snap $!",
    .options = BIT(OPTION_OUTPUT) | BIT(OPTION_TREE) | BIT(OPTION_TIMEOUT),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
