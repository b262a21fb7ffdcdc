#include "base/pace.h"

#define MAX_SILENCES 3
/* The first gap, as a part of the longest. */
#define FIRST_GAP 0.02
#define SLOWING 1.5
#define QUICKENING 0.97

int64_t pace_wait(const struct pace *pace, int64_t now)
{
    return (int64_t)pace->next_start > now ? (int64_t)pace->next_start - now : 0;
}

const char *pace_suspension(const struct pace *pace, int64_t now)
{
    return now < pace->suspended_until ? pace->suspended_for : NULL;
}

static double larger(double left, double right)
{
    return left > right ? left : right;
}

void pace_note_start(struct pace *pace, int64_t now)
{
    pace->next_start = larger(pace->next_start, (double)now) + larger(pace->gap, pace->least_gap);
}

void pace_note_reply(struct pace *pace)
{
    pace->replies++;
    pace->silences = 0;
}

void pace_note_accepted(struct pace *pace)
{
    pace->accepted++;
    pace->refused_since = pace->suspended_until = 0;
    pace->gap *= QUICKENING;
    if (pace->gap < (double)pace->unit * FIRST_GAP / 4)
        pace->gap = 0;
}

static void suspend(struct pace *pace, int64_t now, const char *why)
{
    pace->suspended_until = now + pace->patience;
    pace->suspended_for = why;
}

void pace_note_throttled(struct pace *pace, int64_t started, int64_t now, int64_t pause)
{
    double longest = (double)pace->unit;

    pace->refusals++;
    /* Requests that were already under way say nothing about the new gap. */
    if (started >= pace->slowed_at) {
        pace->gap = larger(larger(pace->gap, pace->least_gap) * SLOWING, longest * FIRST_GAP);
        pace->gap = pace->gap < longest ? pace->gap : longest;
        pace->slowed_at = now;
    }
    pace->next_start = larger(pace->next_start, (double)(now + pause));
    if (!pace->refused_since)
        pace->refused_since = now;
    if (now - pace->refused_since > pace->patience)
        suspend(pace, now, "not sent, since the service keeps throttling every request");
}

void pace_note_timeout(struct pace *pace, size_t replies, int64_t now)
{
    /* If it answered others meanwhile, the fault is this request's own. */
    if (replies == pace->replies && ++pace->silences >= MAX_SILENCES)
        suspend(pace, now, "not sent, since the requests before it timed out");
}
