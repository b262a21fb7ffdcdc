#include "base/workers.h"

#include "base/cleanup.h"
#include "base/instant.h"

#include <stdatomic.h>
#include <stdlib.h>

/* As much as the main thread has. musl would give 128 KiB, and macOS 512. */
#define STACK_SIZE ((size_t)8 << 20)

struct pool {
    atomic_size_t next;
    size_t count;
    void (*work)(void *context, size_t index);
    void *context;
};

static bool create(pthread_t *id, void *(*work)(void *context), void *context)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);

    bool created = pthread_create(id, &attributes, work, context) == 0;
    pthread_attr_destroy(&attributes);
    return created;
}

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
           create(&started[running], take_work, &pool))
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

    thread->running = create(&thread->id, work, context);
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

static void destroy_gate(void *argument)
{
    struct gate *gate = argument;

    pthread_cond_destroy(&gate->freed);
    pthread_mutex_destroy(&gate->lock);
}

struct gate *gate_new(struct arena *arena, size_t room)
{
    struct gate *gate = ARENA_NEW(arena, struct gate);

    if (pthread_mutex_init(&gate->lock, NULL) || pthread_cond_init(&gate->freed, NULL))
        memory_exhausted();
    gate->room = room;
    arena_defer(arena, destroy_gate, gate);
    return gate;
}

bool gate_enter(struct gate *gate, int64_t patience)
{
    int64_t until = instant_now() + patience;
    struct timespec time = {(time_t)(until / SECOND), (long)(until % SECOND) * 1000000};
    int code = 0;

    pthread_mutex_lock(&gate->lock);
    while (!gate->room && !code)
        code = pthread_cond_timedwait(&gate->freed, &gate->lock, &time);

    bool entered = gate->room > 0;
    gate->room -= entered;
    pthread_mutex_unlock(&gate->lock);
    return entered;
}

void gate_leave(struct gate *gate)
{
    pthread_mutex_lock(&gate->lock);
    gate->room++;
    pthread_cond_signal(&gate->freed);
    pthread_mutex_unlock(&gate->lock);
}
