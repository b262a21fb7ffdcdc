/* Points in time and durations, both in milliseconds. The instant 0 means "not known". */
#ifndef STATEFIX_BASE_INSTANT_H
#define STATEFIX_BASE_INSTANT_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

#define SECOND ((int64_t)1000)

/*
 * Reads RFC 3339, Go's default layout ("2024-01-24 16:00:57.314 +0000 UTC") and seconds since
 * 1970. Anything else gives 0, and so does a time with no offset, which names no instant.
 */
int64_t instant_parse(const char *text);

/* To the second: one writer keeps fractions, another cuts or rounds them. */
bool instant_same(int64_t left, int64_t right);

/* RFC 3339, in UTC. */
const char *instant_format(struct arena *arena, int64_t instant);

int64_t instant_now(void);

/* A clock for deadlines, which never jumps. */
int64_t instant_ticks(void);

/* "500ms", "90s", "1h30m", "7d" or "0". */
int duration_parse(const char *text, int64_t *duration, struct error *err);
const char *duration_format(struct arena *arena, int64_t duration);

#endif
