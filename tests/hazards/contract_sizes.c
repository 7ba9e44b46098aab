/* Impossible and overflowing sizes must fail with ENOMEM; zero sizes must behave as in glibc. */
#include "hazard.h"

/* Called through pointers, so that the compiler cannot decide the results. */
static void *(*volatile allocate)(size_t) = malloc;
static void *(*volatile allocate_zeroed)(size_t, size_t) = calloc;
static void *(*volatile resize)(void *, size_t) = realloc;
static void *(*volatile resize_array)(void *, size_t, size_t) = reallocarray;

#define EXPECT_ENOMEM(call) (errno = 0, EXPECT((call) == NULL && errno == ENOMEM))

int main(void)
{
    void *block = block_new(BLOCK, 1);
    const size_t huge[] = {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX - 4095, SIZE_MAX / 2 + 1};
    for (int i = 0; i < COUNT(huge); i++) {
        EXPECT_ENOMEM(allocate(huge[i]));
        EXPECT_ENOMEM(allocate_zeroed(1, huge[i]));
        EXPECT_ENOMEM(resize(block, huge[i]));
    }
    EXPECT_ENOMEM(allocate_zeroed(SIZE_MAX / 2 + 2, 2));
    EXPECT_ENOMEM(allocate_zeroed((size_t)1 << 32, (size_t)1 << 32));
    EXPECT_ENOMEM(resize_array(block, SIZE_MAX / 2 + 2, 2));
    check(block, BLOCK, 1);

    void *first = allocate(0), *second = allocate(0);
    EXPECT(first && second && first != second);
    free(first);
    free(second);
    EXPECT(resize(NULL, 0) != NULL);
    return verdict();
}
