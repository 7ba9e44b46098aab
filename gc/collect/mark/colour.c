#include "gc/collect/mark/colour.h"

uint8_t colour_next[STATE_COUNT];

static unsigned young_colour, old_colour;
static unsigned promotion_age, lost_cohort;

static bool is_black(unsigned state)
{
    if (state_is_young(state))
        return (state & STATE_YOUNG_COLOUR) == young_colour;
    return state_is_old(state) && (state & STATE_OLD_COLOUR) == old_colour;
}

static unsigned next_state(unsigned state, enum colour_rule rule)
{
    if (is_black(state))
        return state;
    if (rule == COLOUR_LOST)
        return state_is_lost(state) || state_is_held(state) ? state : STATE_LOST | lost_cohort;
    if (rule == COLOUR_DOUBTED)
        return STATE_YOUNG | young_colour | STATE_DOUBTED_AGE;
    if (state_is_young(state) || state_is_new(state)) {
        unsigned age = (state & STATE_AGE_MASK) + 1;
        return age < promotion_age ? STATE_YOUNG | young_colour | age : colour_old_state();
    }
    bool held = rule == COLOUR_HELD && (state_is_lost(state) || state_is_held(state));
    return (held ? STATE_HELD : STATE_OLD) | old_colour;
}

void colour_select(enum colour_rule rule)
{
    for (unsigned state = 0; state < STATE_WATCHED; state++) {
        colour_next[state] = (uint8_t)next_state(state, rule);
        colour_next[state | STATE_WATCHED] = colour_next[state] | STATE_WATCHED;
    }
}

void colour_begin(bool full, unsigned tenure_age, unsigned new_cohort)
{
    young_colour ^= STATE_YOUNG_COLOUR;
    old_colour ^= full ? STATE_OLD_COLOUR : 0;
    promotion_age = tenure_age;
    lost_cohort = new_cohort;
    colour_select(COLOUR_REACHED);
}

unsigned colour_old_state(void)
{
    return STATE_OLD | old_colour;
}

unsigned colour_white_young_state(void)
{
    return STATE_YOUNG | (young_colour ^ STATE_YOUNG_COLOUR);
}
