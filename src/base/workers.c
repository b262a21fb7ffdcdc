#include "base/workers.h"

#include "base/arena.h"
#include "base/cleanup.h"

#include <stdatomic.h>
#include <stdlib.h>

struct pool {
    atomic_size_t next;
    size_t count;
    void (*work)(void *context, size_t index);
    void *context;
};

static void *take_work(void *argument)
{
    struct pool *pool = argument;

    for (size_t i; (i = atomic_fetch_add(&pool->next, 1)) < pool->count;)
        pool->work(pool->context, i);
    return NULL;
}

void workers_run(size_t count, size_t threads, void (*work)(void *context, size_t index),
                 void *context)
{
    struct pool pool = {0, count, work, context};
    pthread_t *started = memory_resize(NULL, threads, sizeof *started);
    size_t running = 0;

    while (running + 1 < threads && running + 1 < count &&
           pthread_create(&started[running], NULL, take_work, &pool) == 0)
        running++;
    take_work(&pool);
    while (running)
        pthread_join(started[--running], NULL);
    free(started);
}

bool thread_start(struct thread *thread, void *(*work)(void *context), void *context)
{
    /* It inherits the hold, so that it never takes a signal that the caller later holds back. */
    bool held = cleanup_hold_signals();

    thread->running = pthread_create(&thread->id, NULL, work, context) == 0;
    if (!held)
        cleanup_release_signals();
    return thread->running;
}

void thread_join(struct thread *thread)
{
    if (thread->running)
        pthread_join(thread->id, NULL);
    thread->running = false;
}
