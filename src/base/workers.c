#include "base/workers.h"

#include "base/arena.h"

#include <stdatomic.h>
#include <stdlib.h>

struct crew {
    atomic_size_t next;
    size_t count;
    void (*work)(void *context, size_t index);
    void *context;
};

static void *take_work(void *argument)
{
    struct crew *crew = argument;

    for (size_t i; (i = atomic_fetch_add(&crew->next, 1)) < crew->count;)
        crew->work(crew->context, i);
    return NULL;
}

void workers_run(size_t count, size_t threads, void (*work)(void *context, size_t index),
                 void *context)
{
    struct crew crew = {0, count, work, context};
    pthread_t *started = memory_resize(NULL, threads, sizeof *started);
    size_t running = 0;

    while (running + 1 < threads && running + 1 < count &&
           pthread_create(&started[running], NULL, take_work, &crew) == 0)
        running++;
    take_work(&crew);
    while (running)
        pthread_join(started[--running], NULL);
    free(started);
}

bool errand_start(struct errand *errand, void *(*work)(void *context), void *context)
{
    errand->running = pthread_create(&errand->thread, NULL, work, context) == 0;
    return errand->running;
}

void errand_wait(struct errand *errand)
{
    if (errand->running)
        pthread_join(errand->thread, NULL);
    errand->running = false;
}
