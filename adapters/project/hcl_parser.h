/*
 * What the parts of the HCL reader share. There is no token stream: each part reads characters.
 * A fault moves the parser to the end of the text, so that every loop ends and callers need not
 * test for one; what is returned from then on is well formed and means nothing.
 */
#ifndef STATEFIX_ADAPTERS_PROJECT_HCL_PARSER_H
#define STATEFIX_ADAPTERS_PROJECT_HCL_PARSER_H

#include "adapters/project/hcl.h"

struct parser {
    struct arena *arena;
    struct hcl_source *source;
    const char *at, *end;
    unsigned line, depth;
    bool in_brackets; /* where a line break is white space */
};

/* A node's children, as they are being added. */
struct children {
    struct expr *parent, *last;
};

/* hcl_scan.c. All from parser_peek() on first pass white space and comments. */
struct parser parser_start(struct arena *arena, struct hcl_source *source);
void parser_fail(struct parser *parser, const char *cause);
/* False past the limit on nesting. Otherwise the caller lowers `depth` when it is done. */
bool parser_descend(struct parser *parser);
size_t parser_name_size(const char *at);
struct expr *parser_node(struct parser *parser, enum expr_kind kind, const char *text);
void parser_adopt(struct parser *parser, struct children *children, struct expr *child);
char parser_peek(struct parser *parser);
bool parser_take(struct parser *parser, const char *symbol);
bool parser_take_keyword(struct parser *parser, const char *keyword);
bool parser_take_line_breaks(struct parser *parser);
void parser_expect(struct parser *parser, const char *symbol);
const char *parser_name(struct parser *parser);

/* hcl_expression.c */
struct expr *parser_expression(struct parser *parser);
/* What follows the keyword `for`, as far as the end of the collection. */
struct children parser_for_clause(struct parser *parser);

/* hcl_template.c. The parser is at the opening quote, or at "<<". */
struct expr *parser_quoted(struct parser *parser);
struct expr *parser_heredoc(struct parser *parser);

#endif
