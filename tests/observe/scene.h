/* What the programs with known leaks share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCENE static __attribute__((noinline)) void
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

struct scene {
    const char *name;
    void (*run)(void);
};

#define NAMED(function) ((struct scene){#function, function})

static char **arguments;

static __attribute__((noinline)) void *make(size_t bytes)
{
    void *block = malloc(bytes);
    USE(block);
    return block;
}

/* Runs the scene that the first argument names. */
static inline __attribute__((always_inline)) void play(const struct scene *scenes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(arguments[1], scenes[i].name) == 0)
            scenes[i].run();
}
