/*
 * The one ownership convention: whatever a function returns after being given an arena belongs to
 * that arena, and lives until arena_release(). A zeroed arena is ready for use.
 *
 * Allocation never fails: when memory runs out, the handler ends the process. Writes are ordered
 * so that ending at any point is safe.
 */
#ifndef STATEFIX_BASE_ARENA_H
#define STATEFIX_BASE_ARENA_H

#include "base/error.h"

#include <stdarg.h>
#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    struct arena_deferred *deferred;
    size_t total;
};

/* Bytes with a length. Those that this program makes have a NUL after the last one. */
struct bytes {
    const char *data;
    size_t size;
};

void memory_on_exhaustion(void (*handler)(void));
_Noreturn void memory_exhausted(void);
void *memory_resize(void *memory, size_t count, size_t size);

/* Zeroed and aligned for any scalar. */
void *arena_array(struct arena *arena, size_t count, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t size);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list values) PRINTF_LIKE(2, 0);

/* Calls release(object) when the arena is released, the latest first. */
void arena_defer(struct arena *arena, void (*release)(void *), void *object);

/* All of a release that matters to a process which is about to exit. */
void arena_run_deferred(struct arena *arena);

/* Frees an array early if it has a block to itself, as large ones do. It is not wiped. */
void arena_give_back(struct arena *arena, void *memory, size_t size);

/* Wipes its blocks too, since decrypted values pass through them. */
void arena_release(struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_array(arena, 1, sizeof(type)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A growing array in an arena. Zeroed, it is empty. A push may move the items. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }

#define LIST_PUSH(arena, list, ...)                                                                \
    do {                                                                                           \
        (list).items = list_make_room(arena, (list).items, (list).count, &(list).capacity,         \
                                      sizeof *(list).items);                                       \
        (list).items[(list).count] = (__VA_ARGS__);                                                \
        (list).count++;                                                                            \
    } while (0)

/* Declares `item` as a pointer to each item in turn. The list must not grow meanwhile. */
#define EACH(item, list)                                                                           \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (__typeof__((list).items + 0) item = (list).items;                                         \
         (item) && (item) < (list).items + (list).count; (item)++)

void *list_make_room(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

typedef LIST(const char *) string_list;

#endif
