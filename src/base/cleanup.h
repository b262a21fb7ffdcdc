/* Lock and temporary files that must not outlive the process, however it ends. */
#ifndef STATEFIX_BASE_CLEANUP_H
#define STATEFIX_BASE_CLEANUP_H

#include <stdbool.h>

/* The same pointer must be given to both, and stay valid in between. */
void cleanup_add(const char *path);
void cleanup_forget(const char *path);

/* Removes them all. Safe in a signal handler. */
void cleanup_run(void);

/* Makes SIGINT, SIGTERM, SIGHUP and a crash call cleanup_run() before they end the process. */
void cleanup_on_signals(void);

/*
 * Holds the first three back, in this thread, until they are released. Returns whether they were
 * held already, in which case releasing them is for the earlier caller.
 */
bool cleanup_hold_signals(void);
void cleanup_release_signals(void);

/* Whether one of them is being held back, and will end the process when it is released. */
bool cleanup_interrupted(void);

#endif
