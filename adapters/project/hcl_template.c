/*
 * Quoted strings and heredocs. A template is first cut into a flat run of pieces, since `~` and
 * `<<-` trim text across the bounds of directives; the pieces are then nested.
 */
#include "adapters/project/hcl_parser.h"

#include "base/buf.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

enum piece_kind {
    PIECE_TEXT, /* at most one line */
    PIECE_VALUE,
    PIECE_IF,
    PIECE_FOR,
    PIECE_ELSE,
    PIECE_ENDIF,
    PIECE_ENDFOR,
    PIECE_NONE, /* past the last */
};

struct piece {
    enum piece_kind kind;
    unsigned line;
    struct bytes text;
    struct expr *expr;
};

struct template
{
    struct parser *parser;
    bool quoted;
    struct bytes marker; /* a heredoc's */
    bool trim_next;
    LIST(struct piece) pieces;
    size_t next;
};

static size_t leading_spaces(struct bytes text)
{
    size_t count = 0;

    while (count < text.size && strchr(SPACES, text.data[count]))
        count++;
    return count;
}

static void drop_start(struct bytes *text, size_t count)
{
    text->data += count;
    text->size -= count;
}

static void add_code_point(struct buf *out, unsigned long code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    /* U+0000 takes two bytes, as in base/span.h. */
    int more = (code >= 0x80 || !code) + (code >= 0x800) + (code >= 0x10000);

    buf_putc(out, (char)(leads[more] | code >> 6 * more));
    while (more--)
        buf_putc(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

static void read_escape(struct parser *parser, struct buf *out)
{
    static const char letters[] = "nrt\"\\", meanings[] = "\n\r\t\"\\";
    char letter = parser->at[1], digits[9] = {0};
    const char *simple = letter ? strchr(letters, letter) : NULL;
    size_t size = letter == 'u' ? 4 : 8;

    if (simple) {
        buf_putc(out, meanings[simple - letters]);
        parser->at += 2;
        return;
    }
    if (letter == 'u' || letter == 'U')
        memcpy(digits, parser->at + 2, strnlen(parser->at + 2, size));

    unsigned long code = strtoul(digits, NULL, 16);
    if (strspn(digits, "0123456789abcdefABCDEF") != size || code > 0x10ffff) {
        parser_fail(parser, "a backslash begins no known escape");
        return;
    }
    add_code_point(out, code);
    parser->at += 2 + size;
}

static bool opens_sequence(const char *at)
{
    return (*at == '$' || *at == '%') && at[1] == '{';
}

/* Text with no escape in it is not copied. */
static void read_text(struct template *template)
{
    struct parser *parser = template->parser;
    struct piece piece = {PIECE_TEXT, parser->line};
    const char *start = parser->at;
    struct buf decoded = {0};

    for (;;) {
        const char *at = parser->at + strcspn(parser->at, template->quoted ? "$%\n\"\\" : "$%\n");
        bool doubled = *at && at[1] == *at && opens_sequence(at + 1);

        parser->at = at;
        if (*at == '\\' || doubled) {
            buf_add(&decoded, start, (size_t)(at - start));
            if (doubled) {
                buf_add(&decoded, at + 1, 2);
                parser->at += 3;
            } else {
                read_escape(parser, &decoded);
            }
            start = parser->at;
        } else if ((*at == '$' || *at == '%') && !opens_sequence(at)) {
            parser->at++;
        } else {
            break;
        }
    }
    if (*parser->at == '\n' && !template->quoted) {
        parser->at++;
        parser->line++;
    }
    piece.text = (struct bytes){start, (size_t)(parser->at - start)};
    if (decoded.data) {
        buf_add(&decoded, start, piece.text.size);
        piece.text = buf_finish(&decoded, parser->arena);
    }
    if (template->trim_next)
        drop_start(&piece.text, leading_spaces(piece.text));
    template->trim_next = false;
    LIST_PUSH(parser->arena, template->pieces, piece);
}

static void read_directive(struct parser *parser, struct piece *piece)
{
    if (parser_take_keyword(parser, "if")) {
        piece->kind = PIECE_IF;
        piece->expr = parser_expression(parser);
    } else if (parser_take_keyword(parser, "for")) {
        piece->kind = PIECE_FOR;
        piece->expr = parser_for_clause(parser).parent;
    } else if (parser_take_keyword(parser, "else")) {
        piece->kind = PIECE_ELSE;
    } else if (parser_take_keyword(parser, "endif")) {
        piece->kind = PIECE_ENDIF;
    } else {
        piece->kind = PIECE_ENDFOR;
        if (!parser_take_keyword(parser, "endfor"))
            parser_fail(parser, "\"%{\" begins no known directive");
    }
}

static void read_sequence(struct template *template)
{
    struct parser *parser = template->parser;
    struct piece piece = {PIECE_VALUE, parser->line};
    bool is_directive = *parser->at == '%', outside = parser->in_brackets;
    bool trims = parser->at[2] == '~';

    if (trims && template->pieces.count) {
        struct bytes *before = &template->pieces.items[template->pieces.count - 1].text;

        while (before->size && strchr(SPACES, before->data[before->size - 1]))
            before->size--;
    }
    parser->at += 2 + trims;
    parser->in_brackets = true;
    if (is_directive)
        read_directive(parser, &piece);
    else
        piece.expr = parser_expression(parser);
    template->trim_next = parser_take(parser, "~}");
    if (!template->trim_next)
        parser_expect(parser, "}");
    parser->in_brackets = outside;
    LIST_PUSH(parser->arena, template->pieces, piece);
}

/* The line break after a heredoc's marker is left, since it also ends the argument. */
static bool take_end(struct template *template)
{
    struct parser *parser = template->parser;
    const char *at = parser->at;

    if (template->quoted) {
        parser->at += *at == '"';
        return *at == '"';
    }
    if (!template->marker.size)
        return !*at;
    if (at[-1] != '\n')
        return false;
    at += strspn(at, " \t");
    if (strncmp(at, template->marker.data, template->marker.size) != 0)
        return false;
    at += template->marker.size;
    at += strspn(at, " \t\r");
    if (*at && *at != '\n')
        return false;
    parser->at = at;
    return true;
}

static void read_pieces(struct template *template, unsigned first_line)
{
    struct parser *parser = template->parser;

    while (!take_end(template)) {
        if (!*parser->at || (template->quoted && *parser->at == '\n')) {
            parser->line = first_line;
            parser_fail(parser,
                        template->quoted ? "a string is not closed" : "a heredoc is not closed");
            return;
        }
        if (opens_sequence(parser->at))
            read_sequence(template);
        else
            read_text(template);
    }
}

static bool ends_line(const struct piece *piece)
{
    return piece->text.size && piece->text.data[piece->text.size - 1] == '\n';
}

static bool is_blank_line(const struct piece *piece)
{
    return ends_line(piece) && leading_spaces(piece->text) == piece->text.size;
}

static void remove_indent(struct template *template)
{
    size_t indent = SIZE_MAX;

    for (int removing = 0; removing < 2; removing++) {
        bool starts_line = true;

        EACH (piece, template->pieces) {
            bool counts = starts_line && !is_blank_line(piece);

            starts_line = ends_line(piece);
            if (counts && !removing && leading_spaces(piece->text) < indent)
                indent = leading_spaces(piece->text);
            if (counts && removing && indent)
                drop_start(&piece->text, indent);
        }
    }
}

static enum piece_kind next_kind(const struct template *template)
{
    return template->next < template->pieces.count ? template->pieces.items[template->next].kind
                                                   : PIECE_NONE;
}

static bool take_piece(struct template *template, enum piece_kind kind)
{
    bool found = next_kind(template) == kind;

    template->next += found;
    return found;
}

static struct expr *join_text(struct template *template)
{
    const struct piece *first = &template->pieces.items[template->next];
    size_t count = 0, size = 0;

    while (take_piece(template, PIECE_TEXT))
        size += first[count++].text.size;

    char *text = arena_array(template->parser->arena, size + 1, 1);
    struct expr *node = parser_node(template->parser, EXPR_STRING, text);
    node->line = first->line;
    for (size_t i = 0; i < count; text += first[i++].text.size)
        memcpy(text, first[i].text.data, first[i].text.size);
    return node;
}

static struct expr *nest(struct template *template, unsigned line);

static struct expr *nest_directive(struct template *template, const struct piece *piece)
{
    struct parser *parser = template->parser;
    bool is_if = piece->kind == PIECE_IF;
    struct children node = {parser_node(parser, is_if ? EXPR_CONDITIONAL : EXPR_JOIN, NULL)};

    if (!parser_descend(parser))
        return node.parent;
    node.parent->line = piece->line;
    if (is_if) {
        parser_adopt(parser, &node, piece->expr);
        parser_adopt(parser, &node, nest(template, piece->line));
        parser_adopt(parser, &node,
                     take_piece(template, PIECE_ELSE) ? nest(template, piece->line)
                                                      : parser_node(parser, EXPR_STRING, ""));
    } else {
        struct children loop = {piece->expr, piece->expr->first};

        parser_adopt(parser, &loop, parser_node(parser, EXPR_BOOL, "true"));
        parser_adopt(parser, &loop, nest(template, piece->line));
        parser_adopt(parser, &node, loop.parent);
    }
    if (!take_piece(template, is_if ? PIECE_ENDIF : PIECE_ENDFOR))
        parser_fail(parser, "a template's \"if\" or \"for\" is not closed");
    parser->depth--;
    return node.parent;
}

static struct expr *nest(struct template *template, unsigned line)
{
    struct parser *parser = template->parser;
    struct expr whole = {EXPR_TEMPLATE, line};
    struct children parts = {&whole};
    bool plain = true;

    while (next_kind(template) < PIECE_ELSE && !parser->source->fault) {
        if (next_kind(template) == PIECE_TEXT) {
            parser_adopt(parser, &parts, join_text(template));
            continue;
        }

        const struct piece *piece = &template->pieces.items[template->next++];
        parser_adopt(parser, &parts,
                     piece->kind == PIECE_VALUE ? piece->expr : nest_directive(template, piece));
        plain = false;
    }

    struct expr *node = plain ? whole.first : NULL;
    if (!node) {
        node = parser_node(parser, EXPR_STRING, "");
        if (!plain)
            *node = whole;
    }
    node->line = line;
    return node;
}

static struct expr *finish(struct template *template, unsigned line)
{
    /* "${x}" is x itself, of whatever type. */
    if (template->pieces.count == 1 && template->pieces.items->kind == PIECE_VALUE) {
        template->pieces.items->expr->enclosed = true;
        return template->pieces.items->expr;
    }

    struct expr *node = nest(template, line);
    if (next_kind(template) != PIECE_NONE)
        parser_fail(template->parser, "a template closes a directive that it did not open");
    return node;
}

struct expr *parser_quoted(struct parser *parser)
{
    struct template template = {parser, .quoted = true};
    size_t size = strcspn(++parser->at, "$%\n\"\\");
    unsigned line = parser->line;

    /* Most strings are plain. */
    if (parser->at[size] == '"') {
        const char *text = arena_strndup(parser->arena, parser->at, size);

        parser->at += size + 1;
        return parser_node(parser, EXPR_STRING, text);
    }
    read_pieces(&template, line);
    return finish(&template, line);
}

struct expr *parser_heredoc(struct parser *parser)
{
    bool indented = parser->at[2] == '-';
    const char *marker = parser->at + 2 + indented;
    struct template template = {parser, .marker = {marker, parser_name_size(marker)}};
    const char *after = marker + template.marker.size;
    unsigned line = parser->line;

    after += *after == '\r';
    if (!template.marker.size || *after != '\n') {
        parser_fail(parser, "a heredoc's marker must be a name at the end of its line");
        return finish(&template, line);
    }
    parser->at = after + 1;
    parser->line++;
    read_pieces(&template, line);
    if (indented)
        remove_indent(&template);
    return finish(&template, line);
}

struct expr *hcl_parse_template(struct arena *arena, struct hcl_source *source)
{
    struct parser parser = parser_start(arena, source);
    struct template template = {&parser};
    unsigned line = parser.line;

    read_pieces(&template, line);

    struct expr *node = finish(&template, line);
    return source->fault ? NULL : node;
}
