/* Lets a scene act at a moment inside the faulty library. */
#pragma once

/* `action` runs once, just before the next system call that is written in `function`. */
extern __attribute__((visibility("default"))) struct fault_cue {
    const char *volatile function;
    void (*volatile action)(void);
} fault_cue;

static inline void cue(const char *function, void (*action)(void))
{
    fault_cue.function = function;
    fault_cue.action = action;
}
