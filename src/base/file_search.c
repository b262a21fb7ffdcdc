/* Searching a file that may be too large to be worth holding. */
#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Small enough to stay in the processor's cache. */
#define WINDOW_STEP ((size_t)256 * 1024)

struct window {
    int fd;
    char *data;
    size_t start, end, capacity;
};

static bool skip_past(struct window *window, struct bytes piece)
{
    for (;;) {
        size_t left = window->end - window->start;
        const char *found = memmem(window->data + window->start, left, piece.data, piece.size);

        if (found) {
            window->start = (size_t)(found - window->data) + piece.size;
            return true;
        }

        /* The piece may begin in what has been read. */
        size_t kept = left < piece.size ? left : piece.size;
        memmove(window->data, window->data + window->end - kept, kept);

        ssize_t got = read(window->fd, window->data + kept, window->capacity - kept);
        if (got <= 0)
            return false;
        window->start = 0;
        window->end = kept + (size_t)got;
    }
}

bool file_contains(const char *path, const struct bytes *pieces, size_t count)
{
    struct stat status;
    struct arena scratch = {0};
    size_t longest = 0, found = 0;

    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return false;

    struct window window = {open(path, O_RDONLY | O_CLOEXEC)};
    if (window.fd < 0)
        return false;
    for (size_t i = 0; i < count; i++)
        longest = pieces[i].size > longest ? pieces[i].size : longest;
    window.capacity = 2 * longest + WINDOW_STEP;
    window.data = arena_array(&scratch, window.capacity, 1);
    while (found < count && skip_past(&window, pieces[found]))
        found++;
    close(window.fd);
    arena_release(&scratch);
    return found == count;
}
