/* Another module may take an unloaded one's addresses, and even its link map. So what is known by
 * address is dropped while the place is still empty. */
#include "gc/heap/heap.h"
#include "gc/heap/site.h"
#include "gc/observe/record/calltree.h"
#include "preload/next.h"

#include <dlfcn.h>

GENC_EXPORT int dlclose(void *handle)
{
    int result = NEXT(dlclose)(handle);
    if (!heap_lock_depth) {
        site_forget_unloaded();
        calltree_refresh();
    }
    return result;
}
