/*
 * HCL, in its native syntax and as JSON, read into one kind of tree. The tree is in the arena and
 * keeps no pointer into the text. It accepts whatever hashicorp/hcl does, within the limits below,
 * and a little more: it leaves repeated arguments for its caller to find.
 */
#ifndef STATEFIX_ADAPTERS_PROJECT_HCL_H
#define STATEFIX_ADAPTERS_PROJECT_HCL_H

#include "base/arena.h"

#include <stdbool.h>

#define HCL_MAX_SIZE ((size_t)16 << 20)
#define HCL_MAX_DEPTH 500

/* Each with what its `first` and that one's `next`s are. */
enum expr_kind {
    EXPR_NULL,
    EXPR_BOOL,
    EXPR_NUMBER,
    EXPR_STRING,
    EXPR_TEMPLATE,    /* the parts */
    EXPR_JOIN,        /* a template's %{for}: an EXPR_FOR */
    EXPR_TUPLE,       /* the elements */
    EXPR_OBJECT,      /* a key, its value, and so on */
    EXPR_VARIABLE,    /* none */
    EXPR_ATTRIBUTE,   /* the object */
    EXPR_INDEX,       /* the collection, the key */
    EXPR_SPLAT,       /* the collection, and what is taken of each EXPR_ELEMENT */
    EXPR_ELEMENT,     /* none */
    EXPR_CALL,        /* the arguments */
    EXPR_OPERATOR,    /* one operand or two */
    EXPR_CONDITIONAL, /* the condition, the two results */
    EXPR_FOR,         /* the collection, the condition, the value, and the key if it has one */
};

struct expr {
    enum expr_kind kind;
    unsigned line;
    const char *text;     /* a literal, name or operator; for EXPR_FOR, the value's variable */
    const char *key_name; /* EXPR_FOR: the key's variable, or NULL */
    struct expr *first, *next;
    unsigned short height;
    bool ellipsis; /* a call's last argument is expanded, or a `for` groups its values */
    bool enclosed; /* in parentheses, or alone in a template */
};

/* An argument or a block. A body is its first item, or NULL. */
struct item {
    const char *name;
    const char *file;
    unsigned line;
    const struct expr *value; /* NULL for a block */
    string_list labels;
    struct item *body, *next;
};

struct hcl_source {
    struct bytes text; /* followed by a NUL */
    const char *file;
    unsigned lines_before; /* where the text is quoted from the middle of a file */

    /* Set on failure. The cause quotes nothing of the text. */
    const char *fault;
    unsigned fault_line;
};

/* These three return false or NULL for a fault, which they describe in the source. */
bool hcl_parse(struct arena *arena, struct hcl_source *source, struct item **body);
const struct expr *hcl_parse_expression(struct arena *arena, struct hcl_source *source);
struct expr *hcl_parse_template(struct arena *arena, struct hcl_source *source);

enum hcl_json_form {
    HCL_JSON_CONFIGURATION, /* Terraform's blocks; strings are templates */
    HCL_JSON_TERRAGRUNT,    /* Terragrunt's */
    HCL_JSON_VALUES,        /* arguments only; strings are literal */
};

bool hcl_parse_json(struct arena *arena, struct hcl_source *source, enum hcl_json_form form,
                    struct item **body);

/* The first argument, or block, of this name in a body; or NULL. */
const struct item *hcl_argument(const struct item *body, const char *name);
const struct item *hcl_block(const struct item *body, const char *name);

/* An argument that is a plain string or a bare word; or NULL. */
const char *hcl_word(const struct item *body, const char *name);

#define HCL_EACH(each, first)                                                                      \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (__typeof__(*(first)) const *each = (first); each; (each) = (each)->next)

#endif
