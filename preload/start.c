/* What the library does when it is loaded. Allocation works before any of it. */
#include "base/sys.h"
#include "gc/collect/collect.h"
#include "gc/collect/log/logfile.h"
#include "gc/observe/record/record.h"
#include "gc/observe/triggers.h"
#include "gc/trim.h"
#include "preload/binding.h"
#include "preload/fork.h"
#include "preload/operators.h"
#include "scan/copy/copy_obstacle.h"
#include "scan/modules/symbol.h"
#include "scan/roots/roots.h"
#include "scan/stop/stop_handler.h"
#include "scan/stop/world.h"

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
    (void)count;
    sys_read_clock = symbol_in_libc("clock_gettime");
    collect_start_clock();
    record_init();
    world_init();
    stop_handler_init();
    roots_init();
    copy_obstacle_init(environment);
    logfile_init();
    fork_init();
    binding_redirect_libc();
    operators_redirect();
    triggers_init(arguments);
    trim_init();
}
