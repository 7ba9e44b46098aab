/* Built twice, with another LOSE each time, so that two plug-ins can take turns at one address. */
#include "subject.h"

void plugin_run(void);

static SEPARATE void LOSE(void)
{
    escape(malloc(123));
}

void plugin_run(void)
{
    LOSE();
    NO_TAIL_CALL();
}
