/* Runs a program to its end and reports on it and on all its children. */
#pragma once

#include "tools/genc/commands/cli.h"

/* Creates the folder of --snapshots if needed, and tells the library to write there. */
void supervise_keep_snapshots(const struct settings *settings);

/* Ends this process as the program ended, unless the settings give leaks a status of their own. */
__attribute__((noreturn)) void supervise_program(struct settings *settings);
