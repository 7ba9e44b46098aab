#include "gc/heap/rules.h"

#include "base/compiler.h"

#define UNTIMED_RESERVE_BYTES (16 * MIB)
#define TICK_RETURN_BYTES MIB

/* How many times its size dense memory vouches for. */
enum { DENSITY_REACH = 4 };

size_t rules_floor_bytes(size_t used_bytes)
{
    return 2 * MIB + used_bytes / 32;
}

size_t rules_growth_floor_bytes(size_t used_bytes)
{
    return MIB / 4 + used_bytes / 32;
}

void reserve_note_idle(struct reserve *reserve, size_t idle_bytes)
{
    reserve->least_idle_bytes = GENC_MIN(reserve->least_idle_bytes, idle_bytes);
    reserve->most_idle_bytes = GENC_MAX(reserve->most_idle_bytes, idle_bytes);
}

void reserve_note_returned(struct reserve *reserve, size_t bytes)
{
    reserve->returned_bytes += bytes;
}

/* The next swing may be wider, so there is a margin. */
void reserve_note_fresh(struct reserve *reserve, size_t bytes)
{
    size_t missed_bytes = GENC_MIN(bytes, reserve->returned_bytes);
    reserve->returned_bytes -= missed_bytes;
    reserve->wanted_bytes += 2 * missed_bytes;
}

size_t reserve_tick(struct reserve *reserve, size_t idle_bytes, size_t floor_bytes)
{
    size_t swing_bytes = reserve->most_idle_bytes - reserve->least_idle_bytes;
    if (reserve->least_idle_bytes > floor_bytes)
        reserve->wanted_bytes = GENC_MIN(reserve->wanted_bytes, swing_bytes);
    size_t unused_bytes = size_minus(reserve->least_idle_bytes, reserve->wanted_bytes);
    reserve->least_idle_bytes = reserve->most_idle_bytes = idle_bytes;
    return GENC_MIN(size_minus(unused_bytes, floor_bytes / 2), TICK_RETURN_BYTES);
}

/* Half of the floor goes too, so that each system call returns a fair amount. */
size_t reserve_excess_bytes(size_t idle_bytes, size_t floor_bytes, size_t reserve_bytes)
{
    size_t excess_bytes = size_minus(size_minus(idle_bytes, reserve_bytes), floor_bytes);
    return excess_bytes ? excess_bytes + floor_bytes / 2 : 0;
}

size_t reserve_limit_bytes(bool has_timer, size_t address_limit_bytes)
{
    return GENC_MIN(has_timer ? SIZE_MAX : UNTIMED_RESERVE_BYTES, address_limit_bytes / 16);
}

/* From the smaller size, a partly used huge page is a small share. One that the host must back
 * again comes several times slower than the small pages that the kernel has at hand, which only a
 * large heap runs out of. */
size_t rules_huge_heap_bytes(bool host_reclaims)
{
    return host_reclaims ? 512 * MIB : 32 * MIB;
}

bool rules_sample_suffices(size_t bytes, size_t earlier_bytes)
{
    return bytes <= DENSITY_REACH * earlier_bytes;
}

/* The first stage needs no room. With the entry below the bottom, a stack is a power of two. */
size_t rules_bin_capacity(size_t slot_bytes, unsigned turns, size_t room_bytes)
{
    static const struct {
        uint32_t first_turn, bytes, least_slots, most_slots;
    } stages[] = {{0, 2 * KIB, 0, 31},
                  {4, 8 * KIB, 0, 127},
                  {12, 32 * KIB, 0, 511},
                  {BIN_LAST_TURN, 64 * KIB, 4, 1023}};
    for (size_t stage = GENC_COUNT(stages) - 1;; stage--) {
        if (turns < stages[stage].first_turn)
            continue;
        size_t count = GENC_CLAMP(stages[stage].bytes / slot_bytes, stages[stage].least_slots,
                                  stages[stage].most_slots);
        if (stage == 0 || count * slot_bytes <= room_bytes)
            return count < 2 ? 0 : count;
    }
}

size_t rules_cache_limit_bytes(unsigned cpu_count)
{
    return 16 * MIB + cpu_count * (4 * MIB);
}
