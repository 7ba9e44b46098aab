/* Random calls to the whole family, against a model of what each block holds. */
/* skip-modes: untracked */
#include "chance.h"
#include "hazard.h"

#include <malloc.h>

enum { PAGE = 4096 };

static struct entry {
    unsigned char *block;
    size_t size;
    unsigned char byte;
} entries[512];

static bool holds(const unsigned char *block, size_t size, unsigned char byte)
{
    return !size || (block[0] == byte && memcmp(block, block + 1, size - 1) == 0);
}

static OPAQUE void *aligned(void *block, size_t alignment)
{
    EXPECT(block && (uintptr_t)block % alignment == 0);
    return block;
}

static void *make(size_t size)
{
    size_t alignment = (size_t)8 << random_below(random_below(50) ? 10 : 20);
    void *block = NULL;
    switch (random_below(10)) {
    case 0:
        block = aligned(calloc(1, size), 16);
        EXPECT(holds(block, size, 0));
        return block;
    case 1:
        EXPECT(posix_memalign(&block, alignment, size) == 0);
        return aligned(block, alignment);
    case 2:
        return aligned(aligned_alloc(alignment, size), alignment);
    case 3:
        return aligned(memalign(alignment - 1, size), alignment);
    case 4:
        return aligned(valloc(size), PAGE);
    case 5:
        block = aligned(pvalloc(size), PAGE);
        EXPECT(malloc_usable_size(block) >= (size + PAGE - 1) / PAGE * PAGE);
        return block;
    case 6:
        return aligned(reallocarray(NULL, size, 1), 16);
    default:
        return aligned(malloc(size), 16);
    }
}

static void change(struct entry *entry, size_t size)
{
    EXPECT(holds(entry->block, entry->size, entry->byte));
    if (entry->block && size && random_below(2)) {
        entry->block = aligned(realloc(entry->block, size), 16);
        EXPECT(holds(entry->block, size < entry->size ? size : entry->size, entry->byte));
    } else {
        free(entry->block);
        entry->block = make(size);
    }
    entry->size = malloc_usable_size(entry->block);
    entry->byte = (unsigned char)(1 + random_below(255));
    EXPECT(entry->size >= size);
    memset(entry->block, entry->byte, entry->size);
}

static OPAQUE void ask_too_much(size_t huge)
{
    void *block = &block;
    EXPECT(posix_memalign(&block, 64, huge) == ENOMEM && block == &block);
    EXPECT((errno = 0, !memalign(PAGE, huge) && errno == ENOMEM));
    EXPECT((errno = 0, !aligned_alloc(4096 * MB, huge) && errno == ENOMEM));
    EXPECT((errno = 0, !valloc(huge) && errno == ENOMEM));
    EXPECT((errno = 0, !pvalloc(huge) && errno == ENOMEM));
    EXPECT((errno = 0, !realloc(entries->block, huge) && errno == ENOMEM));
    change(entries, entries->size);
}

static OPAQUE void align_too_much(size_t top_bit)
{
    void *block;
    EXPECT(posix_memalign(&block, top_bit, 1) == ENOMEM);
    EXPECT((errno = 0, !memalign(top_bit, 1) && errno == ENOMEM));
    EXPECT((errno = 0, !memalign(top_bit + 1, 1) && errno == EINVAL));
}

/* glibc has these from 2.43 on. */
static void free_with_sizes(void)
{
    void (*sized)(void *, size_t) = dlsym(RTLD_DEFAULT, "free_sized");
    void (*aligned_sized)(void *, size_t, size_t) = dlsym(RTLD_DEFAULT, "free_aligned_sized");
    if (bound_off)
        return;
    size_t before = mallinfo2().uordblks;
    sized(malloc(MB), MB);
    aligned_sized(aligned_alloc(PAGE, MB), PAGE, MB);
    sized(NULL, 0);
    EXPECT(mallinfo2().uordblks == before);
}

int main(void)
{
    for (int round = 0; round < 30000; round++)
        change(&entries[random_below(COUNT(entries))],
               random_below((size_t)2 << random_below(round % 20 ? 13 : 21)));
    for (size_t megabytes = 1; megabytes < 40; megabytes += megabytes / 2 + 1) {
        change(&entries[1], megabytes * MB);
        change(&entries[2], megabytes * MB);
    }
    const size_t huge[] = {(size_t)1 << 47, SIZE_MAX / 2, SIZE_MAX - PAGE, SIZE_MAX};
    for (int i = 0; i < COUNT(huge); i++) {
        change(entries, i % 2 ? MB : 100);
        ask_too_much(huge[i]);
    }
    align_too_much(SIZE_MAX / 2 + 1);
    free_with_sizes();
    EXPECT(malloc_usable_size(NULL) == 0);
    return verdict_within(0);
}
