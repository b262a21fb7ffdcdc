#include "base/instant.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const struct {
    const char *suffix;
    int64_t length;
} units[] = {
    {"d", 86400 * SECOND}, {"h", 3600 * SECOND}, {"ms", 1}, {"m", 60 * SECOND}, {"s", SECOND}};

/* Reads exactly `digits` digits, then one byte of `separators` unless that is empty. */
static bool take(const char **at, int digits, const char *separators, int *value)
{
    for (*value = 0; digits--; (*at)++) {
        if (!isdigit((unsigned char)**at))
            return false;
        *value = *value * 10 + (**at - '0');
    }
    if (!*separators)
        return true;
    return **at && strchr(separators, *(*at)++);
}

static bool take_offset(const char *at, int *minutes)
{
    int hours;

    at += *at == ' ';
    *minutes = 0;
    if (text_is(at, "Z") || text_is(at, "z") || text_is(at, "UTC"))
        return true;
    if (*at != '+' && *at != '-')
        return false;

    int sign = *at++ == '-' ? -1 : 1;
    if (!take(&at, 2, "", &hours))
        return false;
    at += *at == ':';
    if (!take(&at, 2, "", minutes) || hours > 23 || *minutes > 59)
        return false;
    *minutes = sign * (hours * 60 + *minutes);
    /* Go follows the offset with the zone's name. */
    return !*at || *at == ' ';
}

static int64_t parse_calendar(const char *at)
{
    struct tm time = {0};
    int64_t fraction = 0;
    int offset;

    if (!take(&at, 4, "-", &time.tm_year) || !take(&at, 2, "-", &time.tm_mon) ||
        !take(&at, 2, "Tt ", &time.tm_mday) || !take(&at, 2, ":", &time.tm_hour) ||
        !take(&at, 2, ":", &time.tm_min) || !take(&at, 2, "", &time.tm_sec))
        return 0;
    if (*at == '.')
        for (int64_t weight = 100; isdigit((unsigned char)*++at); weight /= 10)
            fraction += weight * (*at - '0');
    if (!take_offset(at, &offset) || time.tm_year < 1971)
        return 0;
    time.tm_year -= 1900;
    time.tm_mon--;

    /* timegm() carries what is out of range, such as 30 February, into the next field. */
    struct tm carried = time;
    int64_t seconds = timegm(&carried);
    if (carried.tm_mon != time.tm_mon || carried.tm_mday != time.tm_mday ||
        carried.tm_hour != time.tm_hour || carried.tm_min != time.tm_min)
        return 0;
    return (seconds - (int64_t)offset * 60) * SECOND + fraction;
}

int64_t instant_parse(const char *text)
{
    char *end;

    if (!text || !isdigit((unsigned char)*text))
        return 0;

    int64_t instant = parse_calendar(text);
    if (instant)
        return instant;

    /* The bounds, 2001 and 2286, keep a year or a count of milliseconds from being misread. */
    double seconds = strtod(text, &end);
    return !*end && seconds >= 1e9 && seconds < 1e10 ? (int64_t)(seconds * 1e6) / 1000 : 0;
}

bool instant_same(int64_t left, int64_t right)
{
    return llabs(left - right) < SECOND;
}

const char *instant_format(struct arena *arena, int64_t instant)
{
    time_t seconds = (time_t)(instant / SECOND);
    struct tm time;
    char text[40];

    if (!gmtime_r(&seconds, &time) || !strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &time))
        return "an unknown time";
    return arena_strdup(arena, text);
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

int64_t instant_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t instant_ticks(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int duration_parse(const char *text, int64_t *duration, struct error *err)
{
    const char *at = text;
    double total = 0;

    while (isdigit((unsigned char)*at) && !text_is(text, "0")) {
        char *end;
        double amount = strtod(at, &end);
        size_t i = 0;

        while (i < COUNT_OF(units) && !text_starts(end, units[i].suffix))
            i++;
        if (i == COUNT_OF(units))
            break;
        total += amount * (double)units[i].length;
        at = end + strlen(units[i].suffix);
    }
    if (((*at || at == text) && !text_is(text, "0")) || total > 1e13)
        return error_set(err, "\"%s\" is not a duration; write one like 500ms, 30s, 5m, 12h or 7d",
                         text);
    *duration = (int64_t)total;
    return 0;
}

const char *duration_format(struct arena *arena, int64_t duration)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].length > 1 && duration >= units[i].length * (units[i].length > SECOND ? 2 : 1))
            return arena_printf(arena, "%lld%s", (long long)(duration / units[i].length),
                                units[i].suffix);
    return arena_printf(arena, "%lldms", (long long)duration);
}
