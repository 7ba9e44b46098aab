/* pressure CODEC heap|address-space
 * Keeps named blocks until malloc fails, beside a leak from the same call and a small structure
 * that is hidden in no known way. The heap's limit comes from GENC_MAX_HEAP. */
#include "codecs.h"
#include "tests/hazards/hidden.h"

enum { NAMED_BYTES = 4000, CHECKED_BYTES = 16, NAMES = 50000, ROOM_MB = 64, FAILURES = 3 };

static char names[NAMES][NAME_MAX_BYTES];
static slot hidden[VICTIMS];
static volatile size_t frame_bytes = 1;

/* The frame has no fixed size, so genc cannot look through it to its callers. */
static OPAQUE void *try_new(uint64_t id)
{
    __asm__ volatile("" : : "r"(__builtin_alloca(frame_bytes)));
    void *block = malloc(NAMED_BYTES);
    if (block)
        fill(block, CHECKED_BYTES, id);
    EXPECT(block || errno == ENOMEM);
    return block;
}

static void limit_address_space(void)
{
    char text[64] = "";
    EXPECT(read(open("/proc/self/statm", O_RDONLY), text, sizeof text - 1) > 0);
    rlim_t bytes = strtoul(text, NULL, 10) * (size_t)getpagesize() + ROOM_MB * MB;
    EXPECT(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    const struct codec *codec = codec_open(argv[1], 0, pattern(0, 0));
    EXPECT(codec);
    hidden_make(hidden, VICTIMS);
    if (!strcmp(argv[2], "address-space"))
        limit_address_space();
    size_t count = 0;
    for (int failure_count = 0; failure_count < FAILURES;) {
        try_new(UINT64_MAX - 1);
        void *block = try_new(count);
        if (block)
            codec->encode(names[count++], (uintptr_t)block);
        failure_count += !block;
        if (count == NAMES)
            fail(CORRUPT, "more blocks fit than the limit has room for");
    }
    EXPECT(count * NAMED_BYTES > 8 * MB);
    for (size_t id = 0; id < count; id++)
        check((void *)codec->decode(names[id]), CHECKED_BYTES, id);
    hidden_check(hidden, VICTIMS);
    return verdict();
}
