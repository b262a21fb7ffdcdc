/* Work that must block, done side by side. */
#ifndef STATEFIX_BASE_WORKERS_H
#define STATEFIX_BASE_WORKERS_H

#include "base/arena.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Calls work(context, i) for each i below `count`, on at most `threads` threads, the caller's among
 * them, and returns when all are done. If no thread can be started, the caller does it all. An
 * arena must not be shared between two calls.
 */
void workers_run(size_t count, size_t threads, void (*work)(void *context, size_t index),
                 void *context);

/* Work done beside the caller's own. */
struct thread {
    pthread_t id;
    bool running;
};

/* Returns false, with nothing done, if no thread can be started. */
bool thread_start(struct thread *thread, void *(*work)(void *context), void *context);
/* Harmless if it never began or has been waited for. */
void thread_join(struct thread *thread);

/* Lets only so many threads in at a time. macOS has no semaphore that can be waited for so. */
struct gate {
    pthread_mutex_t lock;
    pthread_cond_t freed;
    size_t room;
};

/* It lasts as long as the arena. */
struct gate *gate_new(struct arena *arena, size_t room);
/* Returns false if no room came within `patience` milliseconds. Otherwise, gate_leave() later. */
bool gate_enter(struct gate *gate, int64_t patience);
void gate_leave(struct gate *gate);

#endif
