#include "base/quote.h"

#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#define INVALID UINT32_MAX

/* Returns how many bytes the next character takes; one, with INVALID, for a stray byte. */
static size_t decode(const char *text, uint32_t *point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t size = *bytes >= 0xf0 ? 4 : *bytes >= 0xe0 ? 3 : 2;
    uint32_t value = *bytes & (0xffU >> (size + 1));

    *point = *bytes < 0x80 ? *bytes : INVALID;
    if (*bytes < 0xc0 || *bytes > 0xf4)
        return 1;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | (bytes[i] & 0x3fU);
    }

    bool overlong = value < smallest[size] && !(size == 2 && value == 0);
    if (overlong || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 1;
    *point = value;
    return size;
}

static bool is_printable(uint32_t point)
{
    return point >= ' ' && point != INVALID && !(point >= 0x7f && point <= 0x9f) &&
           point != 0x61c && point != 0x200e && point != 0x200f &&
           !(point >= 0x2028 && point <= 0x202e) && !(point >= 0x2066 && point <= 0x2069);
}

static void escape(struct buf *out, const char *text, const char *also)
{
    while (*text) {
        uint32_t point;
        size_t size = decode(text, &point);

        if (strchr(also, *text))
            buf_putc(out, '\\');
        if (is_printable(point))
            buf_add(out, text, size);
        else if (point == '\n')
            buf_puts(out, "\\n");
        else
            for (size_t i = 0; i < size; i++)
                buf_printf(out, "\\x%02x", (unsigned char)text[i]);
        text += size;
    }
}

void quote_printable(struct buf *out, const char *text)
{
    escape(out, text, "");
}

void quote_utf8(struct buf *out, const char *text)
{
    while (*text) {
        uint32_t point;
        size_t size = decode(text, &point);

        if (point == INVALID)
            buf_puts(out, "\xef\xbf\xbd");
        else if (point == 0)
            buf_putc(out, '\0');
        else
            buf_add(out, text, size);
        text += size;
    }
}

void quote_url(struct buf *out, const char *text)
{
    for (; *text; text++)
        if (isalnum((unsigned char)*text) || strchr("-._~", *text))
            buf_putc(out, *text);
        else
            buf_printf(out, "%%%02X", (unsigned char)*text);
}

const char *quote_shell(struct arena *arena, const char *text)
{
    struct buf out = {0};

    if (text_is_word(text, "_-./:=@,+%"))
        return text;
    quote_printable(&out, text);

    bool needs_escapes = strcmp(buf_text(&out), text) != 0;
    buf_clear(&out);
    buf_puts(&out, needs_escapes ? "$'" : "'");
    if (needs_escapes)
        escape(&out, text, "\\'");
    else
        for (; *text; text++)
            buf_add(&out, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
    buf_putc(&out, '\'');
    return buf_finish(&out, arena).data;
}
