/*
 * The one error convention: a function that can fail returns 0 or -1 and takes a struct error as
 * its last argument. The function that meets the fault names the cause and the remedy; callers
 * add context on the way up with error_wrap().
 */
#ifndef STATEFIX_BASE_ERROR_H
#define STATEFIX_BASE_ERROR_H

#define PRINTF_LIKE(format_at, values_at) __attribute__((format(printf, format_at, values_at)))

struct error {
    char text[2048];
};

void error_write(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_write_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prepend(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* These evaluate to -1. They are macros so that static analysis can see that. */
#define error_set(...) (error_write(__VA_ARGS__), error_failure())
#define error_errno(...) (error_write_errno(__VA_ARGS__), error_failure())
#define error_wrap(...) (error_prepend(__VA_ARGS__), error_failure())

static inline int error_failure(void)
{
    return -1;
}

#endif
