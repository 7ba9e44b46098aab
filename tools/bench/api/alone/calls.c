/* The time per call of each function in genc.h, printed as FUNCTION=NANOSECONDS.
 *
 *     count    how many blocks, references, entries, finalizers and handles there are
 *     bytes    the size of what is allocated or copied
 *
 * Times include the cycles that the calls bring on. */
#include "workload.h"

#include <genc.h>
#include <string.h>

enum { MOST_BYTES = 64 * KIB, ALLOCATED_BYTES = 256 * MIB, BLOCKS_PER_RANGE = 5000, FEW = 3 };

/* Times `calls` evaluations of `succeeded`, which may use the index `i`. */
#define TIME(function, calls, succeeded)                                                           \
    do {                                                                                           \
        size_t call_count = (calls);                                                               \
        uint64_t start_ns = clock_ns();                                                            \
        for (size_t i = 0; i < call_count; i++)                                                    \
            if (!(succeeded))                                                                      \
                fail(#function " failed");                                                         \
        print_figure(#function, (double)(clock_ns() - start_ns) / (double)call_count);             \
    } while (0)

static size_t count, bytes;
static char **blocks;
static void **made;

static void time_allocation(void)
{
    static char text[MOST_BYTES];
    memset(text, 'x', bytes - 1);
    size_t calls = scaled(ALLOCATED_BYTES) / (bytes + 256) + 1, first_word = 0;
    const genc_layout *layout = NULL, *element = genc_layout_new(16, &first_word, 1);
    TIME(genc_malloc, calls, genc_malloc(bytes));
    TIME(genc_malloc_atomic, calls, genc_malloc_atomic(bytes));
    TIME(genc_malloc_aligned, calls, genc_malloc_aligned(64, bytes));
    TIME(genc_free, calls, (genc_free(checked(genc_malloc(bytes))), true));
    TIME(genc_realloc, calls, genc_realloc(genc_malloc(bytes / 2), bytes));
    TIME(genc_strdup, calls, genc_strdup(text));
    TIME(genc_strndup, calls, genc_strndup(text, bytes / 2));
    TIME(genc_layout_new, calls, layout = genc_layout_new(bytes, &first_word, 1));
    TIME(genc_malloc_typed, calls, genc_malloc_typed(layout));
    TIME(genc_malloc_array, calls, genc_malloc_array(element, bytes / 16));
}

static void time_cycles(void)
{
    TIME(genc_collect, FEW, (genc_collect(), true));
    TIME(genc_collect_minor, FEW, (genc_collect_minor(), true));
    TIME(genc_pause, count, (genc_pause(), true));
    TIME(genc_resume, count, genc_resume() == 0);
    TIME(genc_keep_alive, count, (genc_keep_alive(blocks[i]), true));
    TIME(genc_counter_get, count / 100 + 1, genc_counter_get(GENC_FULL_CYCLES) > 0);
    TIME(genc_option_set, count / 100 + 1, genc_option_set("GENC_FREE", "now") == 0);
    TIME(genc_set_oom_handler, count, genc_set_oom_handler(NULL) == NULL);
}

static void time_questions(void)
{
    TIME(genc_base, count, genc_base(blocks[i] + 1) == blocks[i]);
    TIME(genc_size, count, genc_size(blocks[i]) > 0);
    TIME(genc_age, count, genc_age(blocks[i]) >= 0);
    TIME(genc_generation_of, count, genc_generation_of(blocks[i]) >= 0);
}

static void time_references(void)
{
    TIME(genc_soft_new, count, made[i] = genc_soft_new(blocks[i], NULL));
    TIME(genc_phantom_new, count, made[i] = genc_phantom_new(blocks[i], NULL));
    TIME(genc_weak_new, count, made[i] = genc_weak_new(blocks[i], NULL));
    TIME(genc_ref_get, count, genc_ref_get(made[i]) == blocks[i]);
    TIME(genc_ref_set_data, count, genc_ref_set_data(made[i], made) == 0);
    TIME(genc_ref_data, count, genc_ref_data(made[i]) == made);
    TIME(genc_ref_clear, count, genc_ref_clear(made[i]) == 0);
}

static void time_queues(void)
{
    genc_queue *queue = NULL;
    TIME(genc_queue_new, count, queue = genc_queue_new());
    for (size_t i = 0; i < count; i++) {
        void *target = checked(genc_malloc(1));
        made[i] = checked(genc_weak_new(target, queue));
        free(target);
    }
    TIME(genc_queue_poll, count / 2, genc_queue_poll(queue));
    TIME(genc_queue_wait, count / 2, genc_queue_wait(queue, 0));
    TIME(genc_queue_fd, count, genc_queue_fd(queue) >= 0);
}

static void time_maps(void)
{
    genc_map *map = NULL;
    TIME(genc_map_new, count / 10 + 1, map = genc_map_new());
    TIME(genc_map_put, count, genc_map_put(map, blocks[i], made) == 0);
    TIME(genc_map_get, count, genc_map_get(map, blocks[i]) == made);
    TIME(genc_map_count, count, genc_map_count(map) == count);
    TIME(genc_map_remove, count, genc_map_remove(map, blocks[i]) == 0);
}

static void do_nothing(void *block, void *data)
{
    (void)block;
    (void)data;
}

static void time_finalizers(void)
{
    TIME(genc_finalizers_set_mode, FEW, genc_finalizers_set_mode(GENC_FINALIZERS_MANUAL) == 0);
    TIME(genc_finalize, count, genc_finalize(genc_malloc(1), do_nothing, NULL) == 0);
    genc_collect();
    TIME(genc_finalizers_run, 1, genc_finalizers_run() <= count);
    TIME(genc_finalizers_wait, FEW, (genc_finalizers_wait(), true));
}

static void time_handles_and_roots(void)
{
    static char outside[MIB];
    size_t ranges = count / BLOCKS_PER_RANGE + 1, stride = sizeof outside / ranges / 16 * 16;
    TIME(genc_handle_new, count, made[i] = genc_handle_new(blocks[i]));
    TIME(genc_handle_get, count, genc_handle_get(made[i]) == blocks[i]);
    TIME(genc_set_outside_size, count, genc_set_outside_size(blocks[i], 8) == 0);
    TIME(genc_roots_add, ranges, genc_roots_add(outside + i * stride, stride / 2) == 0);
    TIME(genc_roots_remove, ranges, genc_roots_remove(outside + i * stride, stride / 2) == 0);
    TIME(genc_roots_exclude, ranges, genc_roots_exclude(outside + i * stride, stride / 2) == 0);
    TIME(genc_roots_include, ranges, genc_roots_include(outside + i * stride, stride / 2) == 0);
}

static void time_leak_checks(void)
{
    for (size_t i = 0; i < count; i++)
        made[i] = TAKE(24);
    TIME(genc_leaks_check, FEW, genc_leaks_check() >= 0);
    TIME(genc_leaks_ignore, count, genc_leaks_ignore(made[i]) == 0);
}

uint64_t workload_run(void)
{
    count = scaled(parameter("count", 10000)) + 1;
    bytes = parameter("bytes", 32);
    if (bytes < 16 || bytes > MOST_BYTES || bytes % 16)
        fail("bytes must be a multiple of 16, up to 65536");
    time_allocation();

    blocks = checked(genc_malloc(count * sizeof *blocks));
    made = checked(genc_malloc(count * sizeof *made));
    for (size_t i = 0; i < count; i++)
        blocks[i] = checked(genc_malloc(24));
    time_cycles();
    time_questions();
    time_references();
    time_queues();
    time_maps();
    time_finalizers();
    time_handles_and_roots();
    time_leak_checks();
    return count;
}
