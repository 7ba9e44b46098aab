#include "scan/stop/escape.h"

#include "scan/modules/frame.h"
#include "scan/os/seccomp.h"
#include "scan/stop/world.h"

#include <dlfcn.h>
#include <string.h>

/* The function that entered a section may have returned, leaving its place below its caller's. */
enum { PLACE_SLACK_BYTES = 256 };

enum { WALK_STACK_BYTES = 2560, THREAD_STACK_MIN_BYTES = 8192 };

GENC_THREAD_LOCAL uintptr_t escape_last_setjmp;

/* Valid while the sections have a hook. */
static GENC_THREAD_LOCAL struct {
    struct escape escape;
    signal_mask handler_mask;
    int handler_errno;
} pending;

/* What a walk from the jump towards its landing has met. It looks no further than the innermost
 * sections' own stretch of stack: any beyond it were interrupted by an earlier handler. */
struct walk {
    uintptr_t argument;
    ucontext_t *context; /* of the signal that interrupted that stretch */
    unsigned section_count;
    bool is_beyond;
    bool loses_argument; /* it lies in a handler's frames, which resuming would overwrite */
    /* User-level threads can be made by skipping part of the stack and calling on. A handler that
     * switches between them saves its place, and seems to jump to one of its callers. */
    bool saves_place, crosses_gap;
};

/* 0 unless a section is open at this distance from the innermost. */
static uintptr_t place_of(unsigned distance)
{
    unsigned depth = sections_here.depth;
    if (distance >= GENC_MIN(depth, SECTION_PLACES))
        return 0;
    return -sections_here.places[(depth - 1 - distance) % SECTION_PLACES];
}

static void pass_signal_frame(struct walk *walk, ucontext_t *context)
{
    walk->is_beyond = walk->section_count > 0;
    if (walk->is_beyond)
        return;
    walk->context = context;
    walk->loses_argument |= walk->argument - (uintptr_t)context < sizeof *context;
}

/* A section that was left in some unseen way may have its place in the program's frames. */
static void pass_frame(struct walk *walk, struct range frame, bool is_own)
{
    if (walk->section_count) {
        walk->crosses_gap |= range_bytes(frame) >= THREAD_STACK_MIN_BYTES;
    } else {
        walk->loses_argument |= range_holds(frame, walk->argument);
        walk->saves_place |= range_holds(frame, sizeof(uintptr_t) - escape_last_setjmp);
    }
    frame.start -= PLACE_SLACK_BYTES;
    while (is_own && !walk->is_beyond && range_holds(frame, place_of(walk->section_count)))
        walk->section_count++;
}

static struct frame_rule rule_at(uintptr_t pc, struct range *function, bool *is_own)
{
    struct dl_find_object module;
    bool known = _dl_find_object((void *)(pc - 1), &module) == 0;
    *is_own = known && range_holds((struct range){(uintptr_t)module.dlfo_map_start,
                                                  (uintptr_t)module.dlfo_map_end},
                                   (uintptr_t)rule_at);
    struct frame_rule rule = frame_rule_find(known ? module.dlfo_eh_frame : NULL, pc, function);
    /* In an epilogue, the tables still name the place that a register has been popped from. */
    if (rule.kind == FRAME_FROM_SP && (int)rule.bp_words > rule.offset_words)
        rule.bp_words = 0;
    return rule;
}

/* Returns whether the jump lands in one of the callers of `frame`, which ends all frames between.
 * Any other jump, as to a coroutine, may be followed by one back into the handler. */
static GENC_NOINLINE bool walk_to_landing(struct walk *walk, struct frame frame,
                                          struct landing landing)
{
    struct frame_pages pages = {0};
    while (frame.sp != landing.sp) {
        bool is_own;
        struct range function;
        struct frame_sources sources;
        struct frame_rule rule = rule_at(frame.pc, &function, &is_own);
        uintptr_t sp = frame.sp;
        if (!frame_step(&frame, rule, &pages, &sources))
            return false;
        if (rule.kind == FRAME_SIGNAL) {
            pass_signal_frame(walk, (ucontext_t *)sp);
            continue;
        }
        /* A frame may have grown since setjmp, or may hold a coroutine's stack. */
        if (range_holds((struct range){sp, frame.sp}, landing.sp)) {
            if (!range_holds(function, landing.pc - 1))
                return false;
            frame.sp = landing.sp;
        }
        pass_frame(walk, (struct range){sp, frame.sp}, is_own);
    }
    return !walk->saves_place || !walk->crosses_gap;
}

/* An alternate stack has no guard, and may have been cut to the handler's own needs. */
static bool has_room_to_walk(void)
{
    stack_t alternate = {0};
    sys_call(SYS_sigaltstack, NULL, &alternate);
    return cpu_stack_pointer() - (uintptr_t)alternate.ss_sp >= WALK_STACK_BYTES;
}

static void drop_pending(void)
{
    sections_here.hook_depth = 0;
    pending.escape = (struct escape){0}; /* It would keep the buffer's block, and the stack's. */
    signals_set_mask(pending.handler_mask, NULL);
}

static void carry_out(void)
{
    struct escape escape = pending.escape;
    errno = pending.handler_errno;
    drop_pending();
    if (escape_needs_care())
        escape_postpone(&escape);
    escape.function(escape.argument, escape.value);
}

/* Returns only if that cannot be done. */
static void finish_sections(const struct walk *walk, const struct escape *escape)
{
    signal_mask handler_mask = 0;
    if (!walk->context || walk->loses_argument || !escape_can_resume(walk->context) ||
        !seccomp_grants(SYS_rt_sigreturn, (const long[6]){0}) ||
        !signals_set_mask(WORLD_DEFERRABLE, &handler_mask))
        return;
    pending.escape = *escape;
    pending.handler_mask = handler_mask;
    pending.handler_errno = errno;
    *(signal_mask *)&walk->context->uc_sigmask |= WORLD_DEFERRABLE;
    /* Unlike a jump, resuming would undo what the handler did to the alternate stack. */
    sys_call(SYS_sigaltstack, NULL, &walk->context->uc_stack);
    sections_here.hook = carry_out;
    sections_here.hook_depth = sections_here.depth - walk->section_count + 1;
    escape_resume(walk->context);
}

GENC_NOINLINE void escape_postpone(const struct escape *escape)
{
    if (!place_of(0))
        return;
    struct walk walk = {.argument = (uintptr_t)escape->argument};
    bool ends_frames =
        has_room_to_walk() && walk_to_landing(&walk, FRAME_OF_CALLER(), escape->landing);
    if (ends_frames && !walk.section_count)
        return;
    if (sections_here.hook_depth)
        drop_pending(); /* The section was resumed, and has faulted. */
    else if (ends_frames)
        finish_sections(&walk, escape);
    /* Other frames may come to lie at these places. */
    memset(sections_here.places, 0, sizeof sections_here.places);
}
