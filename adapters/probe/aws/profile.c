/* The shared config and credentials files, as one map from "file|section|key" to value. */
#include "adapters/probe/aws/aws.h"

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

struct profiles {
    bool loaded;
    struct map values;
};

struct reader {
    struct arena *arena;
    struct map *values;
    const char *file, *section;
    const char *block; /* a key with no value, whose indented lines are nested under it */
    size_t block_indent;
};

/* "[profile  default ]" and "[default]" are one section. */
static const char *section_name(struct arena *arena, const char *line)
{
    const char *name = text_trim(arena, arena_strndup(arena, line + 1, strcspn(line + 1, "]")));
    size_t size = strcspn(name, " \t");
    char *rest = text_trim(arena, name + size);

    if (*rest == '"' && text_ends(rest + 1, "\"")) {
        rest[strlen(rest) - 1] = '\0';
        rest++;
    }
    if (!*rest)
        return name;
    return text_starts(name, "profile") ? rest
                                        : arena_printf(arena, "%.*s %s", (int)size, name, rest);
}

static void set(struct reader *reader, const char *key, const char *value)
{
    *map_place(reader->arena, reader->values,
               arena_printf(reader->arena, "%s|%s|%s", reader->file, reader->section, key)) =
        (void *)value;
}

static void read_line(struct reader *reader, const char *raw)
{
    struct arena *arena = reader->arena;
    const char *line = text_trim(arena, raw);
    size_t indent = strspn(raw, " \t"), key_size = strcspn(line, "=");

    if (*line == '[') {
        reader->section = section_name(arena, line);
        reader->block = NULL;
        set(reader, "", "");
    }
    if (strchr("[#;", *line) || !line[key_size] || !reader->section)
        return;

    const char *key = text_lower(arena, text_trim(arena, arena_strndup(arena, line, key_size)));
    const char *value = text_trim(arena, line + key_size + 1);
    if (reader->block && indent > reader->block_indent) {
        set(reader, arena_printf(arena, "%s.%s", reader->block, key), value);
        return;
    }
    reader->block = *value ? NULL : key;
    reader->block_indent = indent;
    if (*value)
        set(reader, key, value);
}

static void read_file(struct arena *arena, struct map *values, const char *file,
                      const char *variable)
{
    const char *path =
        text_or(text_from_environment(variable), arena_printf(arena, "~/.aws/%s", file));
    struct reader reader = {.arena = arena, .values = values, .file = file};
    struct encoding encoding;
    struct error ignored; /* a missing file is usual, and shows as a missing profile */
    struct bytes text;

    if (file_read(arena, path_from(arena, ".", path), &text, &ignored) < 0 ||
        encoding_decode(arena, text, &text, &encoding, &ignored) < 0)
        return;

    string_list lines = text_split(arena, text.data, "\n");
    EACH (line, lines)
        read_line(&reader, *line);
}

static const char *look_up(struct probe_context *context, const char *file, const char *section,
                           const char *key)
{
    struct profiles *profiles = probe_session(context, "aws profiles", sizeof *profiles);

    if (!profiles->loaded) {
        profiles->loaded = true;
        read_file(context->arena, &profiles->values, "config", "AWS_CONFIG_FILE");
        read_file(context->arena, &profiles->values, "credentials", "AWS_SHARED_CREDENTIALS_FILE");
    }
    return map_get(&profiles->values, arena_printf(context->arena, "%s|%s|%s", file, section, key));
}

const char *aws_profile_name(void)
{
    return text_or(text_from_environment("AWS_PROFILE"),
                   text_or(text_from_environment("AWS_DEFAULT_PROFILE"), "default"));
}

const char *aws_profile_get(struct probe_context *context, const char *profile, const char *key)
{
    /* A key pair and its token come from one file, never from both. */
    if (text_starts(key, "aws_") && look_up(context, "credentials", profile, "aws_access_key_id"))
        return look_up(context, "credentials", profile, key);
    return text_or(look_up(context, "credentials", profile, key),
                   look_up(context, "config", profile, key));
}

bool aws_profile_exists(struct probe_context *context, const char *profile)
{
    return aws_profile_get(context, profile, "") != NULL;
}

const char *aws_profile_endpoint(struct probe_context *context, const char *profile,
                                 const char *service)
{
    const char *services = aws_profile_get(context, profile, "services");

    if (!services)
        return NULL;
    return look_up(context, "config", arena_printf(context->arena, "services %s", services),
                   arena_printf(context->arena, "%s.endpoint_url", service));
}
