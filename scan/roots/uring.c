/* A request's key is its user data, whichever ring has it, since one ring can post to another.
 * A ring's memory is a root, for the entries that wait there. */
#include "scan/roots/uring.h"

#include "scan/os/mappings.h"
#include "scan/roots/passed.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* Older headers lack these. */
enum {
    SETUP_SQE128 = 1 << 10,
    SETUP_CQE32 = 1 << 11,
    SETUP_NO_MMAP = 1 << 14,
    SETUP_NO_SQARRAY = 1 << 16,
    SETUP_HYBRID_IOPOLL = 1 << 17,
};
enum { OP_MSG_RING = 40, OP_SENDMSG_ZC = 48, OP_READV_FIXED = 60, OP_WRITEV_FIXED = 61 };
enum { THIRD_ADDRESS_OFFSET = 48 };

/* The flags of rings whose layout is known, and whose mappings show that they exist. */
#define KNOWN_FLAGS ((SETUP_NO_MMAP - 1) | SETUP_NO_SQARRAY | SETUP_HYBRID_IOPOLL)

struct ring {
    uint64_t inode;
    int descriptor;
    struct io_uring_params parameters; /* if it was set up through libc */
    struct uring_layout layout;
    unsigned next_submission, next_completion; /* the first that have not been seen */
    bool is_bypassed;                          /* the kernel took a submission unseen */
    bool exists;                               /* in uring_review */
};

static struct ARRAY(struct ring) rings;
static bool has_rings; /* read without the lock */

static uint64_t inode_of(int folder, const char *path)
{
    struct stat file = {0};
    sys_call(SYS_newfstatat, folder, path, &file, AT_EMPTY_PATH);
    return file.st_ino;
}

static bool is_mapped(const struct ring *ring)
{
    return ring->layout.submit_head && ring->layout.submissions && ring->layout.completions;
}

static void open_request(const struct io_uring_sqe *request)
{
    uint64_t key = request->user_data;
    passed_open(PASSED_URING, key, key);
    uint64_t words[3] = {request->addr, request->addr2};
    memcpy(&words[2], (const char *)request + THIRD_ADDRESS_OFFSET, sizeof words[2]);
    for (size_t i = 0; i < GENC_COUNT(words); i++)
        passed_add(PASSED_URING, key, words[i]);
    struct msghdr message;
    switch (request->opcode) {
    case IORING_OP_READV:
    case IORING_OP_WRITEV:
    case OP_READV_FIXED:
    case OP_WRITEV_FIXED:
        passed_add_vector(PASSED_URING, key, request->addr, request->len);
        break;
    case IORING_OP_SENDMSG:
    case OP_SENDMSG_ZC:
    case IORING_OP_RECVMSG:
        if (!passed_copy(&message, request->addr, sizeof message))
            break;
        passed_add(PASSED_URING, key, (uintptr_t)message.msg_name);
        passed_add(PASSED_URING, key, (uintptr_t)message.msg_control);
        passed_add_vector(PASSED_URING, key, (uintptr_t)message.msg_iov, message.msg_iovlen);
        break;
    case IORING_OP_PROVIDE_BUFFERS:
        passed_add(PASSED_FOR_GOOD, 0, request->addr);
        break;
    case IORING_OP_POLL_REMOVE:
    case OP_MSG_RING:
        /* These lead to a completion with other user data. */
        if (request->opcode == OP_MSG_RING || request->len & IORING_POLL_UPDATE_USER_DATA)
            passed_open(PASSED_URING, request->off, request->off);
        break;
    default:
        break;
    }
}

/* A completion that has been overwritten is missed, and its request stays open. */
static void close_ended(struct ring *ring)
{
    const struct uring_layout *layout = &ring->layout;
    size_t entry_bytes = sizeof(struct io_uring_cqe) << !!(layout->flags & SETUP_CQE32);
    unsigned mask = *layout->complete_mask;
    unsigned tail = __atomic_load_n(layout->complete_tail, __ATOMIC_ACQUIRE);
    for (unsigned at = tail - GENC_MIN(tail - ring->next_completion, mask + 1); at != tail; at++) {
        struct io_uring_cqe completion;
        memcpy(&completion, layout->completions + (at & mask) * entry_bytes, sizeof completion);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (!(completion.flags & IORING_CQE_F_MORE) &&
            GENC_LOAD(*layout->complete_tail) - at <= mask + 1)
            passed_close(PASSED_URING, completion.user_data);
    }
    ring->next_completion = tail;
}

static bool has_taken(const struct ring *ring, unsigned submission)
{
    return (int)(__atomic_load_n(ring->layout.submit_head, __ATOMIC_ACQUIRE) - submission) > 0;
}

/* Records the submissions up to `tail`. */
static void follow(struct ring *ring, unsigned tail)
{
    const struct uring_layout *layout = &ring->layout;
    size_t entry_bytes = sizeof(struct io_uring_sqe) << !!(layout->flags & SETUP_SQE128);
    unsigned mask = *layout->submit_mask;
    unsigned first = ring->next_submission;
    /* The completion of an unseen request would close another ring's with the same key. */
    ring->is_bypassed |= has_taken(ring, first);
    if (ring->is_bypassed)
        return;
    close_ended(ring);
    for (; tail - ring->next_submission - 1 <= mask; ring->next_submission++) {
        unsigned index = ring->next_submission & mask;
        index = layout->order ? layout->order[index] & mask : index;
        open_request((const void *)(layout->submissions + index * entry_bytes));
    }
    /* The kernel may have a thread that polls the ring. */
    ring->is_bypassed = has_taken(ring, first);
}

static struct ring *add(int descriptor, unsigned flags)
{
    uint64_t inode = inode_of(descriptor, "");
    if (flags & ~KNOWN_FLAGS || !inode)
        return NULL;
    /* A ring that had this number, and has no mapping, is gone. */
    for (size_t i = rings.count; i--;) {
        if (rings.items[i].descriptor != descriptor)
            continue;
        rings.items[i].descriptor = -1;
        if (!is_mapped(&rings.items[i]))
            rings.items[i] = rings.items[--rings.count];
    }
    GENC_STORE(has_rings, true);
    struct ring ring = {inode, descriptor, .layout.flags = flags};
    return ARRAY_PUSH(&rings, ring) ? &rings.items[rings.count - 1] : NULL;
}

void uring_note_setup(int descriptor, const struct io_uring_params *parameters)
{
    signal_mask mask = 0;
    if (!passed_lock(&mask))
        return;
    struct ring *ring = add(descriptor, parameters->flags);
    if (ring)
        ring->parameters = *parameters;
    passed_unlock(mask);
}

static void place(struct ring *ring, uint64_t offset, const char *start)
{
    const struct io_uring_params *parameters = &ring->parameters;
    struct uring_layout *layout = &ring->layout;
    if (offset == IORING_OFF_SQES)
        layout->submissions = start;
    if (offset == IORING_OFF_SQ_RING) {
        layout->submit_head = (const void *)(start + parameters->sq_off.head);
        layout->submit_tail = (const void *)(start + parameters->sq_off.tail);
        layout->submit_mask = (const void *)(start + parameters->sq_off.ring_mask);
        if (!(layout->flags & SETUP_NO_SQARRAY))
            layout->order = (const void *)(start + parameters->sq_off.array);
    }
    if (offset == IORING_OFF_CQ_RING ||
        (offset == IORING_OFF_SQ_RING && parameters->features & IORING_FEAT_SINGLE_MMAP)) {
        layout->complete_tail = (const void *)(start + parameters->cq_off.tail);
        layout->complete_mask = (const void *)(start + parameters->cq_off.ring_mask);
        layout->completions = start + parameters->cq_off.cqes;
    }
}

void uring_note_mapped(int descriptor, uint64_t offset, const char *start)
{
    signal_mask mask = 0;
    if (!GENC_LOAD(has_rings) || !passed_lock(&mask))
        return;
    ARRAY_EACH (ring, &rings)
        if (ring->descriptor == descriptor && ring->parameters.sq_entries &&
            ring->inode == inode_of(descriptor, ""))
            place(ring, offset, start);
    passed_unlock(mask);
}

/* The number may be a copy of a ring's, or an index that was registered for one. */
void uring_note_enter(int descriptor)
{
    signal_mask mask = 0;
    if (!GENC_LOAD(has_rings) || !passed_lock(&mask))
        return;
    bool is_known = false;
    ARRAY_EACH (ring, &rings)
        is_known |= ring->descriptor == descriptor;
    unsigned head = 0;
    /* The child of a fork may lack the other rings' mappings. */
    ARRAY_EACH (ring, &rings)
        if (is_mapped(ring) &&
            (is_known ? ring->descriptor == descriptor
                      : passed_copy(&head, (uintptr_t)ring->layout.submit_head, sizeof head)))
            follow(ring, __atomic_load_n(ring->layout.submit_tail, __ATOMIC_ACQUIRE));
    passed_unlock(mask);
}

void uring_note_unmap(struct range range)
{
    signal_mask mask = 0;
    if (!GENC_LOAD(has_rings) || !passed_lock(&mask))
        return;
    for (size_t i = rings.count; i--;) {
        const struct uring_layout *layout = &rings.items[i].layout;
        if (range_holds(range, (uintptr_t)layout->submit_head) ||
            range_holds(range, (uintptr_t)layout->submissions) ||
            range_holds(range, (uintptr_t)layout->completions))
            rings.items[i] = rings.items[--rings.count];
    }
    passed_unlock(mask);
}

void uring_note_submit(int descriptor, const struct uring_layout *layout, unsigned tail)
{
    signal_mask mask = 0;
    if (layout->flags & ~KNOWN_FLAGS || !passed_lock(&mask))
        return;
    struct ring *found = NULL;
    ARRAY_EACH (ring, &rings)
        if (ring->layout.submit_head == layout->submit_head)
            found = ring;
    found = found ? found : add(descriptor, layout->flags);
    if (found) {
        found->layout = *layout;
        follow(found, tail);
    }
    passed_unlock(mask);
}

static bool is_mapped_at(const void *address, uint64_t inode)
{
    const struct mapping *mapping = mappings_find((uintptr_t)address);
    return mapping && mapping->inode == inode && mapping->protection;
}

/* Whether the ring with this inode has never taken a request. Its first word counts them, except in
 * a ring that always starts from its first entry. */
static bool is_unused(uint64_t inode, bool needs_mapping)
{
    bool has_head = false;
    bool is_blank = true;
    size_t count = 0;
    for (const struct mapping *mapping = mappings_all(&count); count--; mapping++) {
        if (mapping->inode != inode || strcmp(mapping->name, SURVEY_RING_NAME) != 0)
            continue;
        has_head |= mapping->offset == IORING_OFF_SQ_RING;
        if (!mapping->protection)
            is_blank = false;
        else if (mapping->offset == IORING_OFF_SQ_RING)
            is_blank &= *(const unsigned *)mapping->range.start == 0;
        else if (mapping->offset == IORING_OFF_SQES)
            is_blank &= range_page_is_zero(mapping->range.start);
    }
    return is_blank && (has_head || !needs_mapping);
}

static bool is_in_place(const struct ring *ring)
{
    return is_mapped(ring) && is_mapped_at(ring->layout.submit_head, ring->inode) &&
           is_mapped_at(ring->layout.completions, ring->inode);
}

/* Whether all requests in flight on that ring are on record. Before Linux 5.12 all rings have one
 * inode, so a mapping is matched by its address too. */
static bool review(uint64_t inode, const struct mapping *mapping)
{
    bool is_new = false; /* set up, but yet to be mapped */
    ARRAY_EACH (ring, &rings) {
        if (ring->inode != inode)
            continue;
        ring->exists = true;
        is_new |= !ring->next_submission && !ring->is_bypassed;
        if (is_in_place(ring) &&
            (!mapping || range_holds(mapping->range, (uintptr_t)ring->layout.submit_head))) {
            follow(ring, ring->next_submission);
            return !ring->is_bypassed;
        }
    }
    return is_unused(inode, !is_new);
}

const char *uring_review(const struct survey *survey)
{
    bool has_ring = survey->rings.count;
    bool are_followed = true;
    ARRAY_EACH (ring, &rings)
        ring->exists = false;
    ARRAY_EACH (place, &survey->rings) {
        char path[SURVEY_PATH_BYTES];
        are_followed &= review(inode_of(AT_FDCWD, survey_path(*place, "fd", path)), NULL);
    }
    size_t count = 0;
    for (const struct mapping *mapping = mappings_all(&count); count--; mapping++) {
        if (mapping->shared && strcmp(mapping->name, SURVEY_RING_NAME) == 0) {
            has_ring = true;
            bool is_head = mapping->offset == IORING_OFF_SQ_RING;
            are_followed &= review(mapping->inode, is_head ? mapping : NULL);
        }
    }
    for (size_t i = rings.count; i--;)
        if (!rings.items[i].exists)
            rings.items[i] = rings.items[--rings.count];
    if (!has_ring)
        passed_release(PASSED_URING);
    return are_followed ? NULL : "the program submits io_uring requests without libc or liburing";
}
