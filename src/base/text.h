/* Comparing and matching strings. */
#ifndef STATEFIX_BASE_TEXT_H
#define STATEFIX_BASE_TEXT_H

#include "base/arena.h"

#include <stdbool.h>

/* False if either is NULL: two things that are not known are not known to be equal. */
bool text_is(const char *left, const char *right);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);

/* Only `*` and `?` are special; `?` is one UTF-8 character. */
bool text_glob(const char *pattern, const char *text);
bool text_glob_any(const string_list *patterns, const char *text);
bool text_among(const string_list *list, const char *text);

/* Whether `token` occurs, in any case, with no letter or digit directly on either side. */
bool text_has_token(const char *text, const char *token);

/* Whether the text is not empty and has only ASCII letters, digits and bytes of `others`. */
bool text_is_word(const char *text, const char *others);

/* The non-empty pieces between any of the separators. */
string_list text_split(struct arena *arena, const char *text, const char *separators);

char *text_lower(struct arena *arena, const char *text);
char *text_trim(struct arena *arena, const char *text);
const char *text_join(struct arena *arena, const string_list *parts, const char *separator);

/* Finds what a mistyped word was meant to be. `best` stays NULL unless a candidate is close. */
struct text_guess {
    const char *typed, *best;
    size_t distance;
};

void text_guess_consider(struct text_guess *guess, const char *candidate);

#define MOST_SLIPS 3

/* Whether the glob would match but for its case and a few characters: the shorter, the fewer. */
bool text_is_slip_for(const char *glob, const char *text);

/* The variable's value, or NULL when it is unset or empty. */
const char *text_from_environment(const char *name);

static inline const char *text_or(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

static inline const char *text_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
