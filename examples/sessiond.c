/* A daemon with two memory bugs, which docs/walkthrough.md tracks down. It makes up its own
 * traffic, so that it needs no clients. */
#define _GNU_SOURCE 1
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BODY_BYTES = 2048, PROFILE_BYTES = 400, BUCKETS = 256, REQUEST_GAP_US = 1000 };

struct request {
    char *user;
    char *body;
    bool has_password;
};

struct session {
    struct session *next;
    char *token;
    char *profile;
};

static struct session *sessions[BUCKETS];

static void *allocate(size_t bytes)
{
    void *block = calloc(1, bytes);
    if (!block)
        abort();
    return block;
}

static char *make_name(const char *prefix, unsigned number)
{
    char *name;
    if (asprintf(&name, "%s-%u", prefix, number) < 0)
        abort();
    return name;
}

static struct request *request_read(unsigned number)
{
    struct request *request = allocate(sizeof *request);
    request->user = make_name("user", number % 50);
    request->body = allocate(BODY_BYTES);
    request->has_password = number % 3 != 0;
    return request;
}

static void request_free(struct request *request)
{
    free(request->user);
    free(request->body);
    free(request);
}

static char *profile_load(const char *user)
{
    char *profile = allocate(PROFILE_BYTES);
    snprintf(profile, PROFILE_BYTES, "name=%s", user);
    return profile;
}

static void session_open(const struct request *request, unsigned number)
{
    struct session *session = allocate(sizeof *session);
    session->token = make_name("token", number);
    session->profile = profile_load(request->user);
    session->next = sessions[number % BUCKETS];
    sessions[number % BUCKETS] = session;
}

static void handle_login(unsigned number)
{
    struct request *request = request_read(number);
    if (!request->has_password)
        return;
    session_open(request, number);
    request_free(request);
}

int main(void)
{
    for (unsigned number = 0;; number++) {
        handle_login(number);
        usleep(REQUEST_GAP_US);
    }
}
