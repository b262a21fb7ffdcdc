/* Finding pieces in a file that is read a window at a time. */
#include "tests/unit/unit.h"

#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TEST(pieces_are_found_in_order_wherever_a_window_ends)
{
    const size_t size = 1500000, step = 997;
    char path[] = "/tmp/statefix-search-XXXXXX", *text = arena_array(&arena, size + 16, 1);
    struct bytes *pieces = arena_array(&arena, size / step, sizeof *pieces);
    int fd = mkstemp(path);

    for (size_t at = 0; at < size;)
        at += (size_t)snprintf(text + at, 16, "%zu,", at);
    assert_int_equal(write(fd, text, size), size);
    close(fd);
    for (size_t i = 0; i < size / step; i++)
        pieces[i] = (struct bytes){text + i * step, step};

    struct bytes far_apart[] = {pieces[3], {text + 700000, 600000}};
    struct bytes reversed[] = {pieces[900], pieces[3]}, twice[] = {pieces[3], pieces[3]};
    bool found[] = {file_contains(path, pieces, size / step), file_contains(path, far_apart, 2),
                    file_contains(path, reversed, 2), file_contains(path, twice, 2)};
    unlink(path);
    assert_true(found[0] && found[1]);
    assert_false(found[2] || found[3] || file_contains(path, pieces, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(pieces_are_found_in_order_wherever_a_window_ends)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
