#include "adapters/format/terraform_address.h"

#include "base/text.h"

#include <string.h>

#define MAX_MODULE_DEPTH 100

static void add_hcl_string(struct buf *out, const char *text)
{
    static const char specials[] = "\"\\\n\r\t", letters[] = "\"\\nrt";

    buf_putc(out, '"');
    for (; *text; text++) {
        const char *special = strchr(specials, *text);

        if (special)
            buf_printf(out, "\\%c", letters[special - specials]);
        else if ((unsigned char)*text < ' ' || *text == 0x7f)
            buf_printf(out, "\\u%04x", *text);
        else if ((*text == '$' || *text == '%') && text[1] == '{')
            buf_printf(out, "%c%c", *text, *text);
        else
            buf_putc(out, *text);
    }
    buf_putc(out, '"');
}

const char *terraform_instance_address(struct arena *arena, const char *resource, struct span key)
{
    const char *text = span_text(arena, key);
    struct buf address = {0};

    if (!text)
        return span_is_nothing(key) ? resource : NULL;
    buf_puts(&address, resource);
    buf_putc(&address, '[');
    if (span_is_string(key))
        add_hcl_string(&address, text);
    else
        buf_puts(&address, text);
    buf_putc(&address, ']');
    return buf_finish(&address, arena).data;
}

/* A key can hold dots, brackets and escaped quotes. NULL if it is not closed. */
static const char *skip_key(const char *at)
{
    if (*at != '[')
        return at;
    if (*++at == '"') {
        for (at++; *at && *at != '"'; at++)
            at += *at == '\\' && at[1];
        at += *at == '"';
    } else {
        at += strspn(at, "0123456789");
    }
    return *at == ']' ? at + 1 : NULL;
}

const struct module *terraform_module(struct arena *arena, struct map *known, const char *address)
{
    const struct module *outer = map_get(known, address);

    if (outer)
        return outer;
    for (const char *at = address, *last = address + strlen(address); at < last;) {
        const char *step = at + (outer != NULL);
        size_t depth = 0;

        for (const struct module *up = outer; up; up = up->outer)
            depth++;
        if ((outer && *at != '.') || !text_starts(step, "module.") || depth == MAX_MODULE_DEPTH)
            return NULL;

        size_t size = strlen("module.") + strcspn(step + strlen("module."), ".[");
        if (!(at = skip_key(step + size)))
            return NULL;

        const char *own = arena_strndup(arena, address, (size_t)(at - address));
        void **place = map_place(arena, known, own);
        if (!*place) {
            struct module *module = ARENA_NEW(arena, struct module);

            *module = (struct module){
                outer, own,
                arena_printf(arena, "%s%.*s.", outer ? outer->prefix : "", (int)size, step)};
            *place = module;
        }
        outer = *place;
    }
    return outer;
}

void terraform_name_provider(struct arena *arena, struct provider *provider)
{
    const char *address = provider->address;
    const char *keyword = strstr(address, "provider[\"");
    const char *close = keyword ? strstr(keyword + strlen("provider[\""), "\"]") : NULL;
    const char *name, *alias;

    if (close) {
        for (name = close; name[-1] != '/' && name[-1] != '"'; name--)
            ;
        provider->package = arena_strndup(arena, name, (size_t)(close - name));
        alias = close + 2;
    } else {
        /* Terraform 0.12 wrote provider.aws.alias. */
        keyword = strstr(address, "provider.");
        name = keyword ? keyword + strlen("provider.") : address;
        alias = name + strcspn(name, ".");
        provider->package = arena_strndup(arena, name, (size_t)(alias - name));
    }
    provider->brief = arena_printf(arena, "%.*s%s%s", keyword ? (int)(keyword - address) : 0,
                                   address, provider->package, alias);
}
