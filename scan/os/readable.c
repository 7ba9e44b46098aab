#include "scan/os/readable.h"

#include "base/range.h"
#include "base/sys.h"
#include "base/valgrind.h"

#include <string.h>

/* The kernel reads a signal set before it objects to the operation. */
enum readable readable_ask(uintptr_t address)
{
    enum { NO_OPERATION = -1 };
    if (address < PAGE_BYTES)
        return READABLE_NO;
    long result = sys_call(SYS_rt_sigprocmask, NO_OPERATION, address, NULL, sizeof(uint64_t));
    return result == -EINVAL ? READABLE_YES : result == -EFAULT ? READABLE_NO : READABLE_UNKNOWN;
}

/* Most arguments lie in the stack's current page. Valgrind would complain of each question. */
bool readable_faults(const void *start, size_t bytes)
{
    uintptr_t own_page = align_down(cpu_stack_pointer(), PAGE_BYTES);
    uintptr_t first = align_down((uintptr_t)start, PAGE_BYTES);
    for (size_t done = 0; done < (uintptr_t)start - first + bytes; done += PAGE_BYTES)
        if (first + done != own_page && !valgrind_is_running() &&
            readable_ask(first + done) == READABLE_NO)
            return true;
    return !start;
}

bool readable_text_faults(const char *text)
{
    while (!readable_faults(text, 1)) {
        size_t rest_bytes = PAGE_BYTES - (uintptr_t)text % PAGE_BYTES;
        if (memchr(text, '\0', rest_bytes))
            return false;
        text += rest_bytes;
    }
    return true;
}
