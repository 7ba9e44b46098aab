/* What sets off a leak check: the program's end, the genc command, and a timer. */
#pragma once

/* From the constructor, with main's arguments. */
void triggers_init(char *const *arguments);

/* In the child of a fork, before the locks are released. */
void triggers_after_fork(void);

/* Each checks if the options ask for it, and may be called from a signal handler. */
void triggers_check_last(void); /* takes the place of the check at exit */
void triggers_at_exit(void);
void triggers_before_exec(const char *path, char *const *arguments);
void triggers_after_failed_exec(void);
