#include "gc/heap/word_arrays.h"

#include "base/array.h"
#include "base/check.h"
#include "base/sys.h"
#include "base/window.h"
#include "gc/heap/paging.h"

#include <string.h>
#include <sys/mman.h>

#define GROUP_BYTES (WORD_GROUP * sizeof(slot_word))
#define SMALL_STEP_BYTES (64 * KIB)
/* Beyond this the area grows by huge pages, of which at most one is partly used. */
#define SMALL_PAGES_BYTES (2 * HUGE_PAGE_BYTES)

/* By length in groups, the numbers of the first groups of unused arrays. */
static struct ARRAY(uint32_t) spares[1 + UNIT_BYTES / GRANULE_BYTES / WORD_GROUP];

/* By page, how many arrays in use touch it, or PAGE_IDLE if none does and it is resident. */
enum { PAGE_IDLE = UINT8_MAX };
static struct ARRAY(uint8_t) users;
static size_t idle_page_count, resident_page_count;

uintptr_t words_start;
static size_t used_bytes, mapped_bytes;
static bool has_huge_pages;

static bool area_grow(void)
{
    words_start = window_part(WINDOW_WORDS).start;
    bool huge = mapped_bytes >= SMALL_PAGES_BYTES;
    size_t end = mapped_bytes + (huge ? HUGE_PAGE_BYTES : SMALL_STEP_BYTES);
    struct range added = {words_start + mapped_bytes, words_start + end};
    if (end > WINDOW_PART_BYTES || !ARRAY_RESIZE(&users, end >> PAGE_SHIFT) || !window_map(added))
        return false;
    huge &= paging_allows_huge();
    sys_call(SYS_madvise, added.start, range_bytes(added), huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    has_huge_pages |= huge;
    mapped_bytes = end;
    return true;
}

static void count_user(size_t offset, size_t bytes, int change)
{
    GENC_ASSERT(heap_pages_are_locked());
    for (size_t page = offset >> PAGE_SHIFT; page << PAGE_SHIFT < offset + bytes; page++) {
        bool was_idle = users.items[page] == PAGE_IDLE;
        resident_page_count += !users.items[page];
        int count = (was_idle ? 0 : users.items[page]) + change;
        users.items[page] = count ? (uint8_t)count : PAGE_IDLE;
        idle_page_count += (size_t)(!count - was_idle);
    }
}

slot_word *words_take(size_t count)
{
    size_t groups = align_up(count, WORD_GROUP) / WORD_GROUP;
    size_t bytes = groups * GROUP_BYTES;
    size_t offset = used_bytes;
    if (spares[groups].count) {
        offset = spares[groups].items[--spares[groups].count] * GROUP_BYTES;
        memset((void *)(words_start + offset), 0, bytes);
    } else if (used_bytes + bytes <= mapped_bytes || area_grow()) {
        used_bytes += bytes;
        /* A page that is read first takes a second fault when it is written. */
        GENC_STORE(*(slot_word *)(words_start + offset), SITE_FREE);
    } else {
        return NULL;
    }
    count_user(offset, bytes, 1);
    return (slot_word *)(words_start + offset);
}

/* An array that cannot be listed is merely not used again. */
void words_give(slot_word *words, size_t count)
{
    size_t groups = align_up(count, WORD_GROUP) / WORD_GROUP;
    size_t offset = (uintptr_t)words - words_start;
    ARRAY_PUSH(&spares[groups], (uint32_t)(offset / GROUP_BYTES));
    count_user(offset, groups * GROUP_BYTES, -1);
}

static void advise(size_t first_page, size_t end_page, int advice)
{
    sys_call(SYS_madvise, words_start + first_page * PAGE_BYTES,
             (end_page - first_page) * PAGE_BYTES, advice);
}

void words_return(size_t least_bytes)
{
    if (idle_page_count * PAGE_BYTES <= least_bytes)
        return;
    size_t page_count = align_up(used_bytes, PAGE_BYTES) >> PAGE_SHIFT;
    /* khugepaged would bring the pages back. */
    if (has_huge_pages) {
        advise(0, mapped_bytes >> PAGE_SHIFT, MADV_NOHUGEPAGE);
        advise(page_count, mapped_bytes >> PAGE_SHIFT, MADV_DONTNEED);
    }
    has_huge_pages = false;
    for (size_t end = 0; idle_page_count;) {
        const uint8_t *found = memchr(users.items + end, PAGE_IDLE, page_count - end);
        size_t first = (size_t)(found - users.items);
        for (end = first; end < page_count && users.items[end] == PAGE_IDLE; end++)
            users.items[end] = 0;
        advise(first, end, MADV_DONTNEED);
        idle_page_count -= end - first;
        resident_page_count -= end - first;
    }
}

size_t words_resident_bytes(void)
{
    return GENC_LOAD(resident_page_count) * PAGE_BYTES;
}

size_t words_number_limit(void)
{
    return used_bytes / sizeof(slot_word);
}
