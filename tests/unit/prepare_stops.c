/* What the shared library's constructor does, for programs that link its layers instead. */
#include "scan/stop/stop_handler.h"

__attribute__((constructor)) void unit_prepare_stops(void)
{
    stop_handler_init();
}
