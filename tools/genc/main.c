/* The genc command: picks the subcommand. */
#include "tools/genc/commands/cli.h"
#include "tools/genc/support/fail.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const struct command *const commands[] = {
    &command_run,  &command_leaks, &command_profile, &command_snapshot, &command_report,
    &command_diff, &command_why,   &command_stat,    &command_set,      &command_collect,
};

static void print_help(FILE *out)
{
    fputs("Usage: genc COMMAND [OPTION...] [OPERAND...]\n"
          "Reclaim and find the memory leaks of unmodified programs.\n\n",
          out);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nTo start:  genc leaks -- ./program\n"
          "See genc COMMAND --help for a command's options, and genc(1) for the manual.\n",
          out);
}

/* So that no file lands on a closed standard stream. A program that is run finds it closed still.
 */
static void reserve_standard_streams(void)
{
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            return;
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    fail_usage("there is no command '%s'; genc --help lists them", name);
}

int main(int count, char **arguments)
{
    reserve_standard_streams();
    xmalloc_set_program_name("genc");
    if (count < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    char *name = arguments[1];
    if (strcmp(name, "--version") == 0) {
        puts("genc " GENC_VERSION);
        return 0;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        if (count == 2) {
            print_help(stdout);
            return 0;
        }
        name = arguments[2];
        arguments[2] = "--help";
    }

    const struct command *command = find_command(name);
    if (command->runs_program)
        fail_use_status(STATUS_CANNOT_CHECK);
    static struct settings settings;
    cli_parse(command, count - 1, arguments + 1, &settings);
    return command->run(&settings);
}
