/* Work that must block, done side by side. */
#ifndef STATEFIX_BASE_WORKERS_H
#define STATEFIX_BASE_WORKERS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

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

#endif
