/* The calls that only Linux has. A port to another system starts, and should end, in platform.c. */
#ifndef STATEFIX_BASE_PLATFORM_H
#define STATEFIX_BASE_PLATFORM_H

#include <spawn.h>
#include <stdbool.h>
#include <stddef.h>

/* Says that all of a large allocation is about to be filled. Only a hint. */
void platform_expect_to_fill(void *memory, size_t size);
/* Also only a hint: every page of it will be written soon. */
void platform_touch(void *memory, size_t size);

/*
 * A write lock on a whole file that excludes fcntl() locks, which Terraform takes. It belongs to
 * this descriptor, so it survives the closing of another. Returns -1 with errno set on failure.
 */
int platform_lock_file(int fd);
bool platform_file_is_locked(int fd);

/* Both ends are closed on exec. */
int platform_pipe(int ends[2]);

/* Returns 0 or an errno value. */
int platform_spawn_in(posix_spawn_file_actions_t *actions, const char *directory);

#endif
