/* Keeps the heap whole across fork. */
#pragma once

/* Registers genc's fork handlers, once. */
void fork_init(void);
