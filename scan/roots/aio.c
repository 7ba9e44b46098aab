/* A context is the address of a ring of events. They are read there, and not from io_getevents,
 * since programs may take them without a call. The ring is a root, for those that wait in it. */
#include "scan/roots/aio.h"

#include "base/text.h"
#include "scan/os/mappings.h"
#include "scan/roots/passed.h"
#include "scan/roots/survey.h"

#include <linux/aio_abi.h>

/* As libaio declares it. */
struct event_ring {
    unsigned id, size, head, tail;
    unsigned magic, compatible_features, incompatible_features, header_bytes;
    struct io_event events[];
};

struct context {
    const struct event_ring *ring;
    long pid;            /* the child of a fork has the ring, but not the context */
    unsigned next_event; /* the first that has not been seen */
    long open_count;
    bool is_bypassed; /* an event came that no recorded request accounts for */
};

static struct ARRAY(struct context) contexts;

static struct context *find(uintptr_t address)
{
    ARRAY_EACH (context, &contexts)
        if ((uintptr_t)context->ring == address)
            return context;
    return NULL;
}

/* Programs reuse an iocb as soon as it is submitted, or give all requests the same data. */
static uint64_t key_of(uint64_t request, uint64_t data)
{
    return request << 16 ^ data;
}

/* The kernel takes no more requests than the ring holds, so none is overwritten between submits. */
static void close_ended(struct context *context)
{
    const struct event_ring *ring = context->ring;
    unsigned tail = __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
    for (; tail < ring->size && context->next_event != tail;
         context->next_event = (context->next_event + 1) % ring->size) {
        const struct io_event *event = &ring->events[context->next_event];
        passed_close(PASSED_AIO, key_of(event->obj, event->data));
        context->is_bypassed |= --context->open_count < 0;
    }
}

static void replace(uintptr_t address, bool exists)
{
    signal_mask mask = 0;
    if (!passed_lock(&mask))
        return;
    struct context *old = find(address);
    if (old)
        *old = contexts.items[--contexts.count];
    if (exists)
        ARRAY_PUSH(&contexts, (struct context){(const void *)address, .pid = sys_call(SYS_getpid)});
    passed_unlock(mask);
}

void aio_note_setup(uintptr_t context)
{
    replace(context, true);
}

void aio_note_destroy(uintptr_t context)
{
    replace(context, false);
}

static void open_request(uintptr_t address, const struct iocb *request)
{
    uint64_t key = key_of(address, request->aio_data);
    passed_open(PASSED_AIO, key, request->aio_data);
    passed_add(PASSED_AIO, key, address);
    passed_add(PASSED_AIO, key, request->aio_buf);
    if (request->aio_lio_opcode == IOCB_CMD_PREADV || request->aio_lio_opcode == IOCB_CMD_PWRITEV)
        passed_add_vector(PASSED_AIO, key, request->aio_buf, request->aio_nbytes);
}

static void note_requests(uintptr_t address, uintptr_t requests, long count, bool is_refused)
{
    signal_mask mask = 0;
    if (count <= 0 || !passed_lock(&mask))
        return;
    struct context *context = find(address);
    struct event_ring header;
    if (context && passed_copy(&header, address, sizeof header)) {
        close_ended(context);
        uintptr_t each = 0;
        struct iocb request;
        for (; count-- && passed_copy(&each, requests, sizeof each) &&
               passed_copy(&request, each, sizeof request);
             requests += sizeof each) {
            if (is_refused)
                passed_close(PASSED_AIO, key_of(each, request.aio_data));
            else
                open_request(each, &request);
            context->open_count += is_refused ? -1 : 1;
        }
    }
    passed_unlock(mask);
}

void aio_note_submit(uintptr_t context, uintptr_t requests, long count)
{
    note_requests(context, requests, count, false);
}

void aio_note_refused(uintptr_t context, uintptr_t requests, long count)
{
    note_requests(context, requests, count, true);
}

const char *aio_review(void)
{
    bool has_context = false;
    bool is_followed = true;
    size_t count = 0;
    for (const struct mapping *mapping = mappings_all(&count); count--; mapping++) {
        if (!mapping->shared || !text_after(mapping->name, SURVEY_AIO_NAME))
            continue;
        struct context *context = find(mapping->range.start);
        if (context && context->pid != sys_call(SYS_getpid))
            continue;
        if (context)
            close_ended(context);
        has_context = true;
        is_followed &= context && !context->is_bypassed;
    }
    if (!has_context)
        passed_release(PASSED_AIO);
    return is_followed ? NULL : "the program submits AIO requests without libc";
}
