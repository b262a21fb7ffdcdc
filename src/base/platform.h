/* What differs between Linux and macOS, or between one Linux and another. */
#ifndef STATEFIX_BASE_PLATFORM_H
#define STATEFIX_BASE_PLATFORM_H

#include <spawn.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <time.h>

/* No header of macOS declares it. */
extern char **environ; /* NOLINT(readability-redundant-declaration) */

/* Says that all of a large allocation is about to be filled. Only a hint. */
void platform_expect_to_fill(void *memory, size_t size);
/* Also only a hint: every page of it will be written soon. */
void platform_touch(void *memory, size_t size);
/* Zeroes memory, even if it is never read again. */
void platform_wipe(void *memory, size_t size);

/* As fsync(), but on every system it returns only when the data would survive a power cut. */
int platform_sync(int fd);
struct timespec platform_modified(const struct stat *status);

/*
 * A write lock on a whole file that excludes fcntl() locks, which Terraform takes. It belongs to
 * this descriptor, so it survives the closing of another. Returns -1 with errno set on failure.
 */
int platform_lock_file(int fd);
bool platform_file_is_locked(int fd);

/* Both ends are closed on exec. */
int platform_pipe(int ends[2]);

/* A stream socket that does not block and is closed on exec, or -1 with errno set. */
int platform_socket(int family);

/* These return 0 or an errno value. The second keeps a descriptor open that exec would close. */
int platform_spawn_in(posix_spawn_file_actions_t *actions, const char *directory);
int platform_spawn_keeping(posix_spawn_file_actions_t *actions, int fd);

/* The system's file of certificate authorities, or NULL to leave that to libcurl. */
const char *platform_ca_bundle(void);

#endif
