#include "adapters/format/formats.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define TERRAFORM_PULL "`terraform state pull > state.tfstate` (or tofu) gives the state"
#define PULUMI_EXPORT "`pulumi stack export --file stack.json` gives the state"
#define SOPS "this file is encrypted by sops; `sops decrypt` gives the state"
#define GIT_CRYPT "\0GITCRYPT"
#define LONGEST_TIMESTAMP 40

static const struct format *const formats[] = {&pulumi_format, &terraform_format};

/* Files that people take for state, each told by two members. The first row that fits wins. */
static const struct {
    const char *first, *second, *what;
} impostors[] = {
    {"encryption_version", "encrypted_data",
     "this state is encrypted by OpenTofu; run statefix in the project's directory, where it goes "
     "through `tofu state pull` and `tofu state push`"},
    {"format_version", "planned_values", "this is a plan in JSON, not a state; " TERRAFORM_PULL},
    {"format_version", "resource_changes", "this is a plan in JSON, not a state; " TERRAFORM_PULL},
    {"format_version", "format_version",
     "this is the output of `show -json`, not a state, and cannot be written "
     "back; " TERRAFORM_PULL},
    {"steps", "changeSummary",
     "this is the output of `pulumi preview --json`, not a state; " PULUMI_EXPORT},
    {"manifest", "resourcePlans", "this is a Pulumi update plan, not a state; " PULUMI_EXPORT},
    {"kind", "startTime",
     "this is a Pulumi history record, not a state; the .checkpoint.json beside it is one"},
    {"sops", "sops", SOPS},
    {"statefix", "removals",
     "this is a saved statefix plan, not a state; give it to `prune --plan`"},
};

static int refuse_impostors(struct span root, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(impostors); i++)
        if (span_get(root, impostors[i].first).start && span_get(root, impostors[i].second).start)
            return error_set(err, "%s", impostors[i].what);
    return 0;
}

/* A line such as "2026-01-02T03:04:05.678Z [INFO]  Terraform version", or TF_LOG=json's. */
static bool has_log_lines(const char *text)
{
    static const char *const marks[] = {" [TRACE] ", " [DEBUG] ", " [INFO]  ", "{\"@level\":"};

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        for (const char *at = text; (at = strstr(at, marks[i])); at++) {
            const char *line = at;

            while (line > text && line[-1] != '\n' && at - line < LONGEST_TIMESTAMP)
                line--;
            if ((line == text || line[-1] == '\n') && (isdigit((unsigned char)*line) || line == at))
                return true;
        }
    return false;
}

/* What text that is no JSON is instead, or NULL. */
static const char *identify(struct bytes text)
{
    if (text.size >= sizeof GIT_CRYPT && memcmp(text.data, GIT_CRYPT, sizeof GIT_CRYPT) == 0)
        return "this file is encrypted by git-crypt; run `git-crypt unlock` first";
    if (text_starts(text.data, "version https://git-lfs."))
        return "this is a Git LFS pointer, not the state itself; run `git lfs pull` first";
    if (text_starts(text.data, "PK\x03\x04"))
        return "this is a zip archive, such as a saved Terraform plan, not a "
               "state; " TERRAFORM_PULL;
    if (strstr(text.data, "\nsops:") && strstr(text.data, "ENC[AES256_GCM,"))
        return SOPS;
    if (has_log_lines(text.data))
        return "Terraform's log is mixed into it; unset TF_LOG and TF_LOG_PATH, or keep standard "
               "error apart, and pull the state again";
    return NULL;
}

int formats_load(struct arena *arena, struct bytes stored, struct graph **graph,
                 struct encoding *encoding, struct error *err)
{
    struct encoding unused;
    struct bytes text;

    if (encoding_decode(arena, stored, &text, encoding ? encoding : &unused, err) < 0)
        return -1;
    return formats_load_text(arena, text, graph, err);
}

int formats_load_text(struct arena *arena, struct bytes text, struct graph **graph,
                      struct error *err)
{
    struct span root;

    if (strspn(text.data, " \t\r\n") == text.size)
        return error_set(err,
                         "it is empty: there is no state yet, or the command that was to write "
                         "it failed or is still running");
    if (span_parse(arena, text, &root, err) < 0) {
        const char *other = identify(text);

        if (other)
            return error_set(err, "%s", other);
        return error_set(err, "not valid JSON: %s. Restore it from a backup, or export it again",
                         err->text);
    }
    if (refuse_impostors(root, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->recognises(root))
            return format_load(arena, formats[i], text, root, graph, err);
    return error_set(err, "this JSON is neither a Pulumi nor a Terraform state; " PULUMI_EXPORT
                          ", and so does `terraform state pull`");
}

bool formats_could_begin(struct bytes head)
{
    return !encoding_is_plain(head) || head.data[strspn(head.data, " \t\r\n")] == '{';
}

bool formats_resemble(struct bytes stored)
{
    static const char *const telltales[] = {"\"deployment\"", "\"checkpoint\"", "\"lineage\""};
    struct arena scratch = {0};
    struct encoding encoding;
    struct error ignored;
    struct bytes text;
    struct span root;
    bool found = false;

    if (encoding_decode(&scratch, stored, &text, &encoding, &ignored) < 0)
        text.size = 0;
    for (size_t i = 0; i < COUNT_OF(telltales); i++)
        found |= memmem(text.data, text.size, telltales[i], strlen(telltales[i])) != NULL;
    if (found && span_parse(&scratch, text, &root, &ignored) == 0)
        found = (span_is_number(span_get(root, "version")) &&
                 (span_get(span_get(root, "deployment"), "manifest").start ||
                  span_get(span_get(root, "checkpoint"), "stack").start)) ||
                (span_get(root, "lineage").start && span_get(root, "serial").start);
    arena_release(&scratch);
    return found;
}
