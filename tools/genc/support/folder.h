/* The command's scratch folders. */
#pragma once

/* $TMPDIR or /tmp. */
const char *folder_for_scratch(void);

/* Removes what is in the folder, two levels deep. Never follows a link. */
void folder_empty(const char *path);
