/* A library with a use for each kind of relocation. It is built with several sets of flags. */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

int in_dependency(void);

static int constructed;
static int cells[200];

/* More than one word of a packed bitmap covers. */
int *pointers[] = {[0 ... 99] = &cells[7], [150 ... 199] = &cells[9]};
int exported[4] = {1, 2, 3, 4};
int *with_addend = &exported[2];

__thread int counter = 40;
static __thread int *own_pointer = &cells[1];

__attribute__((constructor)) static void construct(void)
{
    constructed = 1;
}

static int chosen(void)
{
    return 5;
}

__attribute__((used)) static int (*choose(void))(void)
{
    return chosen;
}

__attribute__((visibility("hidden"), ifunc("choose"))) int hidden_indirect(void);
__attribute__((ifunc("choose"))) int exported_indirect(void);

static int once_count;

static void count_once(void)
{
    once_count++;
}

static int imports_work(const char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_once(&once, count_once);
    pthread_mutex_lock(&mutex);
    tdestroy(NULL, free);
    char *copy = malloc(strlen(text) + 1);
    memcpy(copy, text, strlen(text) + 1);
    char *grown = realloc(copy, 100000);
    int is_right = grown && strcmp(grown, text) == 0 && once_count == 1;
    free(grown ? grown : copy);
    pthread_mutex_unlock(&mutex);
    return is_right;
}

/* How often it has been called, from 41 on, or the negative number of the first wrong thing. */
int sample_count(const char *text)
{
    for (int i = 0; i < 200; i++)
        if (pointers[i] != (i < 100 ? &cells[7] : i < 150 ? NULL : &cells[9]))
            return -1;
    if (*with_addend != 3)
        return -2;
    if (!constructed)
        return -3;
    if (hidden_indirect() != 5 || exported_indirect() != 5)
        return -4;
    if (own_pointer++ != &cells[counter - 39])
        return -5;
    return imports_work(text) ? ++counter : -6;
}

int sample_reach_out(const char *text)
{
    return in_dependency() + text[0];
}
