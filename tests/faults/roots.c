/* Hides one kind of root from the collector: the one that FAULT_ROOT names. The linker's --wrap
 * puts this between the collector and roots_visit. */
#include "scan/roots/roots.h"

#include <stdlib.h>
#include <string.h>

static const char *const kind_names[] = {
    [ROOT_REGISTERS] = "registers", [ROOT_STACK] = "stack",     [ROOT_TLS] = "tls",
    [ROOT_MODULE] = "module",       [ROOT_MAPPING] = "mapping", [ROOT_KERNEL] = "kernel",
};

struct filter {
    const char *hidden_kind;
    root_visitor *visit;
    void *context;
};

__typeof__(roots_visit) __real_roots_visit, __wrap_roots_visit;

static void visit_unless_hidden(const struct root *root, void *context)
{
    const struct filter *filter = context;
    if (!filter->hidden_kind || strcmp(filter->hidden_kind, kind_names[root->kind]) != 0)
        filter->visit(root, filter->context);
}

const char *__wrap_roots_visit(root_visitor *visit, void *context, struct roots_report *report)
{
    struct filter filter = {getenv("FAULT_ROOT"), visit, context};
    return __real_roots_visit(visit_unless_hidden, &filter, report);
}
