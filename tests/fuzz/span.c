/* The span index against jansson: they must accept the same texts, and read the same values. */
#include "tests/fuzz/fuzz.h"

#include "base/document.h"
#include "base/quote.h"
#include "base/span.h"

#include <string.h>

static struct bytes decoded(struct arena *arena, struct span string)
{
    struct buf text = {0};

    quote_utf8(&text, span_text(arena, string));
    return buf_finish(&text, arena);
}

static json_t *rebuild(struct arena *arena, struct span value)
{
    if (span_is_string(value))
        return json_stringn(decoded(arena, value).data, decoded(arena, value).size);
    if (span_is_number(value))
        return json_real(strtod(span_text(arena, value), NULL));
    if (!value.extent)
        return span_is_nothing(value) ? json_null() : json_boolean(span_is_true(value));

    json_t *container = span_is_object(value) ? json_object() : json_array();
    SPAN_EACH (item, value) {
        /* A lookup must find this member, or a later one of the same name. */
        REQUIRE(!item.in_object || (uintptr_t)span_get(value, span_text(arena, item.key)).start >=
                                       (uintptr_t)item.value.start);
        if (item.in_object)
            json_object_set_new(container, decoded(arena, item.key).data,
                                rebuild(arena, item.value));
        else
            json_array_append_new(container, rebuild(arena, item.value));
    }
    return container;
}

/* Go accepts these, and so must statefix, though jansson does not. */
static bool is_janssons_own_rule(const json_error_t *error)
{
    enum json_error_code code = json_error_code(error);

    return code == json_error_invalid_utf8 || code == json_error_numeric_overflow ||
           code == json_error_null_byte_in_key || strstr(error->text, "invalid Unicode");
}

static void fuzz(struct arena *arena, struct bytes input)
{
    json_error_t error;
    struct error err;
    struct span root;
    bool accepted = span_parse(arena, input, &root, &err) == 0;
    json_t *theirs = document_own(
        arena, json_loadb(input.data, input.size,
                          JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error));

    if (!accepted) {
        /* jansson takes a raw NUL after a number or a word for the end of it. */
        REQUIRE(!theirs || strstr(err.text, "levels deep") || strlen(input.data) < input.size);
        return;
    }
    REQUIRE(theirs ? json_equal(theirs, document_own(arena, rebuild(arena, root)))
                   : is_janssons_own_rule(&error));
}
