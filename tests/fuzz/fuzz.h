/* What each libFuzzer target defines. The input is a copy, followed by a NUL. */
#ifndef STATEFIX_TESTS_FUZZ_FUZZ_H
#define STATEFIX_TESTS_FUZZ_FUZZ_H

#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static void fuzz(struct arena *arena, struct bytes input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data,
                           size_t size) /* NOLINT(misc-definitions-in-headers) */
{
    struct arena arena = {0};

    fuzz(&arena, (struct bytes){arena_strndup(&arena, (const char *)data, size), size});
    arena_release(&arena);
    return 0;
}

#endif
