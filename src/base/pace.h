/*
 * How fast one service is asked. It is slowed when it throttles, and left alone for a while when
 * it does nothing but throttle or time out. Times are instant_ticks(), given by the caller.
 */
#ifndef STATEFIX_BASE_PACE_H
#define STATEFIX_BASE_PACE_H

#include <stddef.h>
#include <stdint.h>

struct pace {
    int64_t unit;     /* the longest gap between two requests */
    int64_t patience; /* how long refusals are borne, and how long a suspension lasts */
    double least_gap; /* from the service's published limit, or 0 */

    size_t under_way, replies, accepted, refusals;
    double gap, next_start;
    int64_t slowed_at, refused_since, suspended_until;
    int silences;
    const char *suspended_for;
};

/* How long until another request may start; 0 for now. */
int64_t pace_wait(const struct pace *pace, int64_t now);

/* Why no request is to be sent now, or NULL. */
const char *pace_suspension(const struct pace *pace, int64_t now);

void pace_note_start(struct pace *pace, int64_t now);
void pace_note_reply(struct pace *pace);

/* A reply that was not throttling. */
void pace_note_accepted(struct pace *pace);

/* `pause` is the one that the service asked for, or 0. */
void pace_note_throttled(struct pace *pace, int64_t started, int64_t now, int64_t pause);

/* `replies` is what that member was when the request started. */
void pace_note_timeout(struct pace *pace, size_t replies, int64_t now);

#endif
