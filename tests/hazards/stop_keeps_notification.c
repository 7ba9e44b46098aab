/* A message queue's notification outlasts cycles. Closing any copy of the descriptor cancels it. */
#include "hazard.h"

#include <mqueue.h>

static int notified;

static void on_message(int signal)
{
    STORE(notified, signal);
}

int main(void)
{
    char name[32];
    snprintf(name, sizeof name, "/hazard-%d", getpid());
    mqd_t queue =
        mq_open(name, O_RDWR | O_CREAT, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 8});
    if (queue < 0)
        return SKIPPED;
    EXPECT(mq_unlink(name) == 0 && signal(SIGUSR1, on_message) != SIG_ERR);
    EXPECT(mq_notify(queue, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL,
                                               .sigev_signo = SIGUSR1}) == 0);
    leak_while_parked(holder);
    EXPECT(mq_send(queue, "x", 1, 0) == 0);
    sleep_until(now_ms() + 200);
    EXPECT(LOAD(notified));
    return verdict();
}
