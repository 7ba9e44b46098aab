/* The only pointers are held inside libc, on behalf of putenv, setvbuf and on_exit. */
#include "hazard.h"

enum { EACH = 200 };
static FILE *streams[EACH];
static int handlers_left = EACH;

static void check_at_exit(int status, void *victim)
{
    (void)status;
    victim_check(victim, BLOCK, --handlers_left);
    if (handlers_left == 0)
        verdict();
}

static OPAQUE void hand_to_libc(int i)
{
    char *setting = block_new(BLOCK, 0);
    snprintf(setting, BLOCK, "HAZARD_%d=%d", i, i);
    EXPECT(putenv(setting) == 0);

    EXPECT((streams[i] = fdopen(scratch_file(0), "w+")));
    EXPECT(setvbuf(streams[i], block_new(BLOCK, 0), _IOFBF, BLOCK) == 0);
    fprintf(streams[i], "%d still in the buffer\n", i);

    EXPECT(on_exit(check_at_exit, victim_new(BLOCK, i)) == 0);
}

static void check_libc(int i)
{
    char text[64], expected[64];
    snprintf(text, sizeof text, "HAZARD_%d", i);
    const char *value = getenv(text);
    if (!value || atoi(value) != i)
        fail(CORRUPT, "putenv string %d damaged", i);

    snprintf(expected, sizeof expected, "%d still in the buffer\n", i);
    rewind(streams[i]);
    if (!fgets(text, sizeof text, streams[i]) || strcmp(text, expected) != 0)
        fail(CORRUPT, "setvbuf buffer %d damaged", i);
}

int main(void)
{
    warm_up(BLOCK);
    for (int i = 0; i < EACH; i++)
        hand_to_libc(i);
    leak_hard(BLOCK);
    for (int i = 0; i < EACH; i++)
        check_libc(i);
    return 0;
}
