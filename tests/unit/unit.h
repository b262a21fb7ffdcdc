/* cmocka, and an arena that lives for one test. */
#ifndef STATEFIX_TESTS_UNIT_UNIT_H
#define STATEFIX_TESTS_UNIT_UNIT_H

#include "base/arena.h"

#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static struct arena arena;
static struct error err;

static int release_arena(void **unused)
{
    (void)unused;
    arena_release(&arena);
    err.text[0] = '\0';
    return 0;
}

#define TEST(name) static void name(__attribute__((unused)) void **unused)
#define CASE(name) cmocka_unit_test_teardown(name, release_arena)

#endif
