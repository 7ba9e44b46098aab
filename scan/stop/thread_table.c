#include "scan/stop/thread_table.h"

#include "base/compiler.h"
#include "base/own.h"

#include <string.h>

enum { FEWEST_PLACES = 64 };

static struct own_buffer members;
static size_t member_count;

/* An open-addressed table, at most half full, of indices plus one. Its size is a power of two. */
static struct own_buffer places;
static size_t place_count;

static struct member *member_at(size_t index)
{
    return (struct member *)members.data + index;
}

static uint32_t *place_of(pid_t tid)
{
    for (size_t probe = (uint32_t)tid * 0x9e3779b1U >> 8;; probe++) {
        uint32_t *place = (uint32_t *)places.data + (probe & (place_count - 1));
        if (!*place || member_at(*place - 1)->tid == tid)
            return place;
    }
}

static void fill_places(void)
{
    memset(places.data, 0, place_count * sizeof(uint32_t));
    for (size_t i = 0; i < member_count; i++)
        *place_of(member_at(i)->tid) = (uint32_t)i + 1;
}

struct member *thread_table_members(size_t *count)
{
    *count = member_count;
    return members.data;
}

struct member *thread_table_find(pid_t tid)
{
    uint32_t place = member_count ? *place_of(tid) : 0;
    return place ? member_at(place - 1) : NULL;
}

static bool make_room(void)
{
    if (2 * member_count < place_count)
        return true;
    size_t grown = GENC_MAX(2 * place_count, FEWEST_PLACES);
    if (!own_reserve(&members, grown / 2 * sizeof(struct member)) ||
        !own_reserve(&places, grown * sizeof(uint32_t)))
        return false;
    place_count = grown;
    fill_places();
    return true;
}

bool thread_table_add(pid_t tid, int name)
{
    struct member *member = thread_table_find(tid);
    if (member && member->state != MEMBER_GONE) {
        member->name = name;
        return true;
    }
    if (!member) {
        if (!make_room())
            return false;
        member = member_at(member_count++);
        *place_of(tid) = (uint32_t)member_count;
    }
    *member = (struct member){.tid = tid, .name = name};
    return true;
}

void thread_table_tidy(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < member_count; i++)
        if (member_at(i)->state != MEMBER_GONE)
            *member_at(kept++) = *member_at(i);
    if (kept != member_count) {
        member_count = kept;
        fill_places();
    }
}
