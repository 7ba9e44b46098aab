/* An object that rescues itself in its finalizer, once. A finalizer runs only one time, so when
 * the object is dropped again, it dies. */
#include <genc.h>

#include <err.h>
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

struct hero {
    char name[16];
};

static struct hero *volatile saved;
static genc_queue *graveyard;
static genc_ref *volatile grave;

static void rescue(void *block, void *data)
{
    saved = block;
    printf("%s: %s\n", saved->name, (const char *)data);
}

static NOINLINE void hero_create(void)
{
    saved = genc_malloc(sizeof *saved);
    graveyard = genc_queue_new();
    if (!saved || !graveyard || !(grave = genc_phantom_new(saved, graveyard)) ||
        genc_finalize(saved, rescue, "rescued by my finalizer") != 0)
        err(1, "hero");
    strcpy(saved->name, "hero");
}

/* The collector is conservative: a stale copy of the pointer on the stack would keep the hero. */
static NOINLINE void wipe_stack(void)
{
    char dead[16384];
    explicit_bzero(dead, sizeof dead);
}

static NOINLINE void hero_drop(void)
{
    saved = NULL;
    genc_collect();
    genc_finalizers_wait();
    printf("dropped: %s\n", genc_queue_poll(graveyard) ? "gone" : "still alive");
}

int main(void)
{
    hero_create();
    for (int round = 0; round < 2; round++) {
        wipe_stack();
        hero_drop();
    }
    return 0;
}
