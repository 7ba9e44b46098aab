/* Every page that the process may have written is a root, less the gaps: genc's memory, what the
 * program excluded, and what is proven dead. Threads and modules only add gaps and labels, so a
 * failure to understand them costs precision and nothing else. */
#include "scan/roots/roots.h"

#include "base/check.h"
#include "base/sys.h"
#include "base/valgrind.h"
#include "base/window.h"
#include "scan/modules/abi.h"
#include "scan/modules/loader.h"
#include "scan/modules/modules.h"
#include "scan/modules/segments.h"
#include "scan/modules/symbol.h"
#include "scan/os/pagemap.h"
#include "scan/roots/kernel.h"
#include "scan/roots/regions.h"
#include "scan/roots/shared.h"
#include "scan/roots/stacks.h"
#include "scan/roots/survey.h"
#include "scan/roots/touched.h"

#include <signal.h>
#include <sys/mman.h>

/* Longer ranges are left out of a glance. It is less than the gap below the main stack. */
#define GLANCE_BYTES (256 * KIB)

extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier): glibc's name */

struct visit {
    root_visitor *visitor;
    void *context;
    bool precise;
    bool narrow;
    long pagemap;
    struct root root;       /* what is being read */
    struct range piece;     /* between two gaps */
    struct range last_read; /* of the last range that was read */
    size_t scanned_bytes;
    bool has_met_witness;
    const char *failure;
};

static struct regions excluded, gaps, labels;
static long first_pid;
static bool altered_unseen, is_narrow;

/* Each visit writes this, and must then be told of its page. That proves the list of mappings and
 * whatever source says which pages are touched. */
static volatile char witness;

void roots_init(void)
{
    library_init();
    first_pid = sys_call(SYS_getpid);
    shared_init();
}

void roots_note_altered(struct range range)
{
    if (range_bytes(range_overlap(range, window_heap())))
        GENC_STORE(altered_unseen, true);
}

void roots_narrow(void)
{
    is_narrow = true;
}

bool roots_exclude(struct range range)
{
    return regions_add(&excluded, (struct region){.range = range});
}

bool roots_include(struct range range)
{
    return regions_remove(&excluded, range);
}

static void report_view(const struct view *view, void *context)
{
    struct visit *visit = context;
    visit->root.view = *view;
    visit->scanned_bytes += view->size;
    visit->visitor(&visit->root, visit->context);
}

/* For bytes that genc holds itself. */
static void report_copy(struct visit *visit, enum root_kind kind, pid_t tid, struct range range)
{
    visit->root = (struct root){.kind = kind, .tid = tid, .name = ""};
    if (range_bytes(range))
        report_view(&(struct view){range.start, (const void *)range.start, range_bytes(range)},
                    visit);
}

static void report_region(struct visit *visit, struct region region, const struct mapping *mapping)
{
    if (!range_bytes(region.range))
        return;
    if (region.range.start == visit->last_read.end)
        region.range.start -= GENC_MIN(range_bytes(visit->last_read), (size_t)VIEW_OVERLAP_BYTES);
    visit->last_read = region.range;
    visit->root = (struct root){.kind = region.kind, .tid = region.tid, .name = region.name};
    if (!memory_visit_touched(region.range, mapping, report_view, visit))
        visit->failure = "a protected mapping could not be read";
}

static void report_pages(struct range pages, void *context)
{
    struct visit *visit = context;
    visit->has_met_witness |= range_holds(pages, (uintptr_t)&witness);
    for (struct range rest = range_overlap(pages, visit->piece); range_bytes(rest);) {
        const struct mapping *mapping = mappings_find(rest.start);
        /* Only genc maps memory during a stop: a mark stack that has grown, say. So may Valgrind.
         */
        if (!mapping && (range_holds(window_own(), rest.start) || valgrind_is_running())) {
            rest.start = GENC_MIN(align_up(rest.start + 1, PAGE_BYTES), rest.end);
            continue;
        }
        if (!mapping) {
            visit->failure = "the mappings changed during the stop";
            return;
        }
        const struct region *label = NULL;
        struct range range = regions_split(&labels, range_overlap(rest, mapping->range), &label);
        struct region region = label ? *label : (struct region){.kind = ROOT_MAPPING};
        region.range = range;
        region.name = region.name ? region.name : mapping->name;
        /* The loader knows a module that libelf could not read. */
        if (visit->narrow && !label)
            region.range = range_overlap(range, modules_extent(range.start));
        report_region(visit, region, mapping);
        rest.start = range.end;
    }
}

/* `range` is the shared `mapping`, or any run of private ones when that is NULL. */
static void visit_between_gaps(struct visit *visit, struct range range,
                               const struct mapping *mapping)
{
    for (; range.start < range.end; range.start = visit->piece.end) {
        const struct region *gap = NULL;
        visit->piece = regions_split(&gaps, range, &gap);
        struct range pages = range_pages(visit->piece);
        if (gap)
            visit->has_met_witness |= range_holds(visit->piece, (uintptr_t)&witness);
        else if (mapping && survey_is_ring(mapping))
            report_pages(pages, visit);
        else if (!(mapping ? shared_visit(visit->pagemap, mapping, pages, report_pages, visit)
                           : touched_private(visit->pagemap, pages, report_pages, visit)))
            visit->failure = "the written pages of a mapping could not be found";
    }
}

static void visit_mappings(struct visit *visit)
{
    size_t count = 0;
    const struct mapping *mapping = mappings_all(&count);
    struct range private = {0};
    for (; count--; mapping++) {
        bool device = !survey_is_ring(mapping) && mappings_is_device(mapping);
        if (!mapping->shared && !device) {
            private = (struct range){private.end ? private.start : mapping->range.start,
                                     mapping->range.end};
            continue;
        }
        visit_between_gaps(visit, private, NULL);
        private = (struct range){0};
        if (!device && !visit->narrow)
            visit_between_gaps(visit, mapping->range, mapping);
    }
    visit_between_gaps(visit, private, NULL);
}

static bool add_gap(struct range range)
{
    return regions_add(&gaps, (struct region){.range = range});
}

/* Shared memory that the program mapped over a block stays a root. It can be written through
 * another mapping, unseen by the tracker, and its pages need not be in the page table. */
static bool add_heap_gaps(void)
{
    struct range rest = window_heap_used();
    size_t count = 0;
    const struct mapping *mapping = mappings_from(rest.start, &count);
    for (; count-- && mapping->range.start < rest.end; mapping++) {
        if (!mapping->shared)
            continue;
        if (rest.start < mapping->range.start &&
            !add_gap((struct range){rest.start, mapping->range.start}))
            return false;
        rest.start = mapping->range.end;
    }
    return rest.start >= rest.end || add_gap(rest);
}

static void visit_registers(struct visit *visit, const struct stopped_thread *thread, bool caller)
{
    for (size_t i = 0; i < GENC_COUNT(thread->registers); i++)
        report_copy(visit, ROOT_REGISTERS, thread->tid, thread->registers[i]);
    /* A signal frame records the alternate stack, whose address programs often drop. */
    stack_t alternate = thread->context->uc_stack;
    if (caller && sys_call(SYS_sigaltstack, NULL, &alternate) < 0)
        visit->failure = "the alternate signal stack is unknown";
    uintptr_t held[] = {thread->thread_pointer, thread->other_base, (uintptr_t)alternate.ss_sp};
    report_copy(visit, ROOT_REGISTERS, thread->tid,
                (struct range){(uintptr_t)held, (uintptr_t)(held + GENC_COUNT(held))});
}

static void visit_stack(struct visit *visit, const struct stopped_thread *thread)
{
    struct stack stack = stacks_measure(thread, visit->precise);
    struct region frames = {stack.live, ROOT_STACK, thread->tid, ""};
    uintptr_t pointer = thread->thread_pointer;
    struct region tls = {{pointer - segments_get()->tls_bytes, pointer + ABI_DESCRIPTOR_BYTES},
                         ROOT_TLS,
                         thread->tid,
                         ""};
    if (range_holds(stack.live, pointer)) {
        tls.range = range_overlap((struct range){tls.range.start, stack.live.end}, stack.live);
        frames.range.end = tls.range.start;
    }
    add_gap(stack.dead);
    regions_add(&labels, frames);
    regions_add(&labels, tls);
    if (!range_holds(stack.dead, thread->own_frames.start))
        add_gap(thread->own_frames);
}

/* A thread that is on a coroutine's or a signal handler's stack has frames on its own too. */
static void visit_left_stack(struct visit *visit, const struct stopped_thread *thread)
{
    uintptr_t sp = abi_stack_pointer(thread->context);
    stack_t alternate = thread->context->uc_stack;
    struct range own = stacks_own(thread);
    if (range_holds(own, sp) && sp - (uintptr_t)alternate.ss_sp >= alternate.ss_size)
        return;
    visit->root = (struct root){.kind = ROOT_STACK, .tid = thread->tid, .name = ""};
    if (!memory_visit(own, report_view, visit))
        visit->failure = "a protected mapping could not be read";
}

/* glibc keeps the stacks of threads that have ended. In the child of a fork it also keeps those of
 * the parent's threads, whose variables the child may still use. */
static void drop_ended_stacks(const struct stopped_thread *threads, size_t thread_count)
{
    if (sys_call(SYS_getpid) != first_pid || survey_take()->userfault)
        return;
    static struct regions running;
    running.count = 0;
    for (size_t i = 0; i < thread_count; i++) {
        uintptr_t pointer = threads[i].thread_pointer;
        if (!regions_add(&running, (struct region){.range = {pointer, pointer + 1}}))
            return;
    }
    regions_sort(&running);
    size_t count = 0;
    for (const struct mapping *mapping = mappings_all(&count); count--; mapping++) {
        struct range stack = {mapping->range.end, mapping->range.end};
        for (uintptr_t pointer; (pointer = stacks_next_down(mapping, &stack));) {
            const struct region *thread = NULL;
            regions_split(&running, (struct range){pointer, pointer + 1}, &thread);
            if (thread)
                continue;
            add_gap(stacks_ended_frames(stack, pointer));
            add_gap(stacks_ended_descriptor(pointer));
        }
    }
}

static void label_modules(void)
{
    ARRAY_EACH (data, &segments_get()->data) {
        const struct mapping *first = mappings_find(data->module_start);
        regions_add(&labels,
                    (struct region){data->range, ROOT_MODULE, 0, first ? first->name : ""});
    }
}

static const char *visit_all(struct visit *visit)
{
    GENC_ASSERT(world_is_stopped());
    if (kernel_values()->failure)
        return kernel_values()->failure;
    if (!memory_prepare())
        return "faults cannot be caught";
    report_copy(visit, ROOT_KERNEL, 0, kernel_values()->copy);

    ARRAY_CLEAR(&gaps);
    ARRAY_CLEAR(&labels);
    regions_sort(&excluded);
    bool complete = add_heap_gaps();
    for (size_t cell = 0; cell < WINDOW_CELL_COUNT; cell++)
        complete &= add_gap(window_cell_used(cell));
    /* Rebinding malloc has written to it, and its offsets look like the heap's upper bytes. */
    complete &= add_gap(symbol_libc_table());
    for (size_t i = 0; i < excluded.count; i++)
        complete &= add_gap(excluded.items[i].range);
    if (!complete)
        return "no memory is left to list the roots";

    segments_refresh();
    label_modules();
    size_t count = 0;
    const struct stopped_thread *threads = world_threads(&count);
    stacks_prepare(count);
    for (size_t i = 0; i < count; i++) {
        visit_registers(visit, &threads[i], i == 0);
        visit_stack(visit, &threads[i]);
        if (visit->narrow)
            visit_left_stack(visit, &threads[i]);
    }
    if (visit->precise)
        drop_ended_stacks(threads, count);

    if (visit->narrow && labels.has_failed)
        return "no memory is left to list the roots";

    regions_sort(&gaps);
    regions_sort(&labels);
    visit->pagemap = pagemap_descriptor();
    witness = 1;
    shared_begin();
    visit_mappings(visit);
    if (!visit->failure && !visit->has_met_witness)
        visit->failure = "the kernel does not list the written pages";
    visit->scanned_bytes += shared_end(!visit->failure && !visit->narrow);
    return visit->failure;
}

static bool heap_is_altered(void)
{
    struct range heap = window_heap_used();
    size_t count = 0;
    const struct mapping *mapping = mappings_from(heap.start, &count);
    for (; count-- && mapping->range.start < heap.end; mapping++)
        if (mapping->protection != (PROT_READ | PROT_WRITE) || mapping->shared || mapping->inode)
            return true;
    return GENC_LOAD(altered_unseen);
}

static const char *run(struct visit visit, struct roots_report *report)
{
    const char *failure = visit_all(&visit);
    *report =
        (struct roots_report){visit.scanned_bytes, kernel_values()->hidden, heap_is_altered()};
    return failure;
}

const char *roots_visit(root_visitor *visit, void *context, struct roots_report *report)
{
    return run((struct visit){.visitor = visit, .context = context, .narrow = is_narrow}, report);
}

static void glance_at_pages(struct range pages, void *context)
{
    struct visit *visit = context;
    memory_visit(range_overlap(pages, visit->piece), report_view, visit);
}

static void glance_at(struct visit *visit, enum root_kind kind, pid_t tid, struct range range)
{
    visit->root = (struct root){.kind = kind, .tid = tid, .name = ""};
    visit->piece = range;
    if (range.start < range.end && range_bytes(range) < GLANCE_BYTES)
        pagemap_resident(range_pages(range), glance_at_pages, visit);
}

void roots_glance(const struct range *data, size_t data_count, root_visitor *visit, void *context)
{
    size_t thread_count;
    const struct stopped_thread *caller = world_threads(&thread_count);
    if (thread_count > 1 || excluded.count || !memory_prepare_blindly())
        return;
    struct visit glance = {.visitor = visit, .context = context};
    report_copy(&glance, ROOT_REGISTERS, caller->tid, caller->registers[0]);
    glance_at(&glance, ROOT_STACK, caller->tid,
              (struct range){abi_stack_pointer(caller->context), (uintptr_t)__libc_stack_end});
    for (size_t i = 0; i < data_count; i++)
        glance_at(&glance, ROOT_MODULE, 0, data[i]);
}

const char *roots_visit_precisely(root_visitor *visit, void *context, struct roots_report *report)
{
    return run((struct visit){.visitor = visit, .context = context, .precise = true}, report);
}
