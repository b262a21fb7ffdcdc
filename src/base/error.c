#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *err, const char *cause)
{
    size_t used = strlen(err->text);

    snprintf(err->text + used, sizeof err->text - used, ": %s", cause);
}

static void replace(struct error *err, const char *format, va_list values) PRINTF_LIKE(2, 0);
static void replace(struct error *err, const char *format, va_list values)
{
    /* The old text may be among the values. */
    struct error fresh;

    vsnprintf(fresh.text, sizeof fresh.text, format, values);
    *err = fresh;
}

void error_write(struct error *err, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    replace(err, format, values);
    va_end(values);
}

void error_write_errno(struct error *err, const char *format, ...)
{
    int code = errno;
    va_list values;

    va_start(values, format);
    replace(err, format, values);
    va_end(values);
    append(err, strerror(code));
    errno = code;
}

void error_prepend(struct error *err, const char *format, ...)
{
    struct error cause = *err;
    va_list values;

    va_start(values, format);
    replace(err, format, values);
    va_end(values);
    append(err, cause.text);
}
