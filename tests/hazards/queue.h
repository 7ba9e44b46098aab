/* A queue whose items are never freed, so each dead one points to the next. */
#pragma once

#include "hazard.h"

enum { ITEM = 96, WAITING = 1000 };

static struct item {
    struct item *next;
} * head, *tail;

static OPAQUE void put(void)
{
    struct item *item = calloc(1, ITEM);
    EXPECT(item);
    tail = *(tail ? &tail->next : &head) = item;
}

static OPAQUE void get(void)
{
    head = head->next;
}
