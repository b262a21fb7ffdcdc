#include "base/splice.h"

#include <stdlib.h>
#include <string.h>

static void cut(struct arena *arena, struct splice *splice, const char *start, const char *end)
{
    LIST_PUSH(arena, splice->edits, (struct splice_edit){start, end, ""});
}

void splice_replace(struct arena *arena, struct splice *splice, struct span value,
                    const char *replacement)
{
    LIST_PUSH(arena, splice->edits, (struct splice_edit){value.start, value.end, replacement});
}

size_t splice_filter(struct arena *arena, struct splice *splice, struct span container,
                     bool (*drop)(const struct span_item *item, void *context), void *context)
{
    const char *first = NULL, *previous_end = NULL;
    size_t kept = 0;

    /* An item goes with the comma before it; those that lead go with the comma after. */
    SPAN_EACH (item, container) {
        const char *start = item.in_object ? item.key.start : item.value.start;

        if (!first)
            first = start;
        if (!drop(&item, context)) {
            if (!kept++ && start != first)
                cut(arena, splice, first, start);
        } else if (kept) {
            cut(arena, splice, previous_end, item.value.end);
        }
        previous_end = item.value.end;
    }
    if (first && !kept)
        cut(arena, splice, container.start + 1, container.end - 1);
    return kept;
}

/* By position; of two that start together, the one that contains the other comes first. */
static int compare_edits(const void *left_item, const void *right_item)
{
    const struct splice_edit *left = left_item, *right = right_item;

    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->end < right->end) - (left->end > right->end);
}

struct rope splice_pieces(struct arena *arena, struct splice *splice, struct bytes text)
{
    const char *copied = text.data;
    struct rope rope = {0};

    if (splice->edits.count)
        qsort(splice->edits.items, splice->edits.count, sizeof *splice->edits.items, compare_edits);
    EACH (edit, splice->edits) {
        if (edit->start < copied)
            continue;
        rope_add(arena, &rope, (struct bytes){copied, (size_t)(edit->start - copied)});
        rope_add(arena, &rope, (struct bytes){edit->replacement, strlen(edit->replacement)});
        copied = edit->end;
    }
    rope_add(arena, &rope, (struct bytes){copied, (size_t)(text.data + text.size - copied)});
    return rope;
}

struct bytes splice_apply(struct arena *arena, struct splice *splice, struct bytes text)
{
    struct rope rope = splice_pieces(arena, splice, text);

    return rope_join(arena, &rope);
}
