/* The roots that a program adds: ranges, and a procedure that pushes them. */
#pragma once

/* A tracer. */
void root_sets_trace(void);
