#include "gc/collect/state/client.h"

bool client_hears_reclaimed, client_hears_malloc;

static struct client *clients;

#define FOR_EACH_CLIENT(member)                                                                    \
    for (const struct client *client = __atomic_load_n(&clients, __ATOMIC_ACQUIRE); client;        \
         client = client->next)                                                                    \
        if (client->member)

void client_attach(struct client *client)
{
    client->next = clients;
    __atomic_store_n(&clients, client, __ATOMIC_RELEASE);
    client_hears_reclaimed |= client->released && !client->ignores_reclaimed;
    client_hears_malloc |= client->reclaimed_malloc != NULL;
}

void client_visit_roots(root_visitor *visit, void *context, bool young_only)
{
    FOR_EACH_CLIENT (visit_roots)
        client->visit_roots(visit, context, young_only);
}

const char *client_visit_all_roots(root_visitor *visit, void *context, bool young_only,
                                   struct roots_report *report)
{
    client_visit_roots(visit, context, young_only);
    return roots_visit(visit, context, report);
}

void client_visit_kept(root_visitor *visit, void *context)
{
    FOR_EACH_CLIENT (visit_kept)
        client->visit_kept(visit, context);
}

bool client_finish_marking(const struct cycle_facts *facts)
{
    bool complete = true;
    FOR_EACH_CLIENT (finish_marking)
        complete = complete && client->finish_marking(facts);
    return complete;
}

bool client_takes_part_in_marking(void)
{
    for (const struct client *client = clients; client; client = client->next)
        if (client->begin_cycle || client->extend_marks || client->finish_marking ||
            client->before_sweep)
            return true;
    return false;
}

bool client_permits_cycle(void)
{
    bool permitted = true;
    FOR_EACH_CLIENT (permits_cycle)
        permitted = permitted && client->permits_cycle();
    return permitted;
}

void client_before_cycle(const struct cycle_facts *facts)
{
    FOR_EACH_CLIENT (before_cycle)
        client->before_cycle(facts);
}

void client_extend_marks(void)
{
    FOR_EACH_CLIENT (extend_marks)
        client->extend_marks();
}

void client_begin_cycle(const struct cycle_facts *facts)
{
    FOR_EACH_CLIENT (begin_cycle)
        client->begin_cycle(facts);
}

void client_before_sweep(const struct cycle_facts *facts)
{
    FOR_EACH_CLIENT (before_sweep)
        client->before_sweep(facts);
}

bool client_await_relief(void)
{
    bool relieved = false;
    FOR_EACH_CLIENT (await_relief)
        relieved |= client->await_relief();
    return relieved;
}

bool client_may_free(struct block block)
{
    bool allowed = true;
    FOR_EACH_CLIENT (may_free)
        allowed = allowed && client->may_free(block);
    return allowed;
}

void client_after_cycle(const struct cycle_facts *facts)
{
    FOR_EACH_CLIENT (after_cycle)
        client->after_cycle(facts);
}

void client_released(struct block block, enum release_cause cause)
{
    FOR_EACH_CLIENT (released)
        client->released(block, cause);
}

void client_reclaimed_malloc(struct block block)
{
    FOR_EACH_CLIENT (reclaimed_malloc)
        client->reclaimed_malloc(block);
}

void client_misused(const void *pointer)
{
    FOR_EACH_CLIENT (misused)
        client->misused(pointer);
}

void client_after_fork(void)
{
    FOR_EACH_CLIENT (after_fork)
        client->after_fork();
}
