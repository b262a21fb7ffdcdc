#include "report/picture.h"

#include "base/quote.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *name, *fill, *stroke;
} palette[] = {
    [TONE_PLAIN] = {"plain", "#f6f8fa", "#8c959f"},
    [TONE_GOOD] = {"good", "#dafbe1", "#1a7f37"},
    [TONE_WARNING] = {"warning", "#fff8c5", "#9a6700"},
    [TONE_BAD] = {"bad", "#ffebe9", "#cf222e"},
};

/* A Terraform address has its type in it already. */
static const char *kind_to_show(const struct shape *shape)
{
    return shape->kind && !strstr(shape->name, shape->kind) ? shape->kind : NULL;
}

static void draw_branch(const struct shape *shape, struct terminal terminal, struct buf *margin,
                        struct buf *out)
{
    size_t depth = margin->size;

    outline_paint(out, shape->inside.count ? terminal : (struct terminal){0}, TONE_PLAIN,
                  shape->name);
    if (kind_to_show(shape)) {
        buf_puts(out, " (");
        quote_printable(out, shape->kind);
        buf_putc(out, ')');
    }
    if (shape->status) {
        buf_puts(out, "  ");
        outline_paint(out, terminal, shape->tone, shape->status);
    }
    buf_putc(out, '\n');
    EACH (inner, shape->inside) {
        bool last = inner == shape->inside.items + shape->inside.count - 1;

        buf_printf(out, "%s%s%s ", buf_text(margin), last ? "└" : "├",
                   (*inner)->loose ? "┄┄" : "──");
        buf_puts(margin, last ? "    " : "│   ");
        draw_branch(*inner, terminal, margin, out);
        margin->size = depth;
        buf_advance(margin, 0);
    }
}

void picture_to_tree(const struct shape *root, struct terminal terminal, struct buf *out)
{
    struct buf margin = {0};

    draw_branch(root, terminal, &margin, out);
    buf_release(&margin);
}

/* How one diagram language writes a node, an edge, and the text in a label. */
struct dialect {
    const char *node_start, *line_break;
    void (*node_end)(struct buf *out, enum tone tone);
    const char *firm_edge, *loose_edge, *loose_suffix;
    void (*escape)(struct buf *out, char byte);
};

static void add_label_text(const struct dialect *dialect, const char *before, const char *text,
                           struct buf *out)
{
    struct buf safe = {0};

    if (!text)
        return;
    buf_puts(out, before);
    quote_printable(&safe, text);
    for (const char *at = buf_text(&safe); *at; at++)
        dialect->escape(out, *at);
    buf_release(&safe);
}

static void draw_diagram(const struct dialect *dialect, const struct shape *shape, size_t *next,
                         struct buf *out)
{
    size_t id = (*next)++;

    buf_printf(out, "  n%zu%s", id, dialect->node_start);
    add_label_text(dialect, "", shape->name, out);
    add_label_text(dialect, dialect->line_break, kind_to_show(shape), out);
    add_label_text(dialect, kind_to_show(shape) ? ": " : dialect->line_break, shape->status, out);
    dialect->node_end(out, shape->tone);
    EACH (inner, shape->inside) {
        size_t inner_id = *next;

        draw_diagram(dialect, *inner, next, out);
        buf_printf(out, "  n%zu %s n%zu%s\n", id,
                   (*inner)->loose ? dialect->loose_edge : dialect->firm_edge, inner_id,
                   (*inner)->loose ? dialect->loose_suffix : "");
    }
}

static void dot_escape(struct buf *out, char byte)
{
    if (byte == '&')
        buf_puts(out, "&amp;");
    else
        buf_printf(out, byte == '"' || byte == '\\' ? "\\%c" : "%c", byte);
}

static void dot_node_end(struct buf *out, enum tone tone)
{
    buf_printf(out, "\", fillcolor=\"%s\", color=\"%s\"]\n", palette[tone].fill,
               palette[tone].stroke);
}

void picture_to_dot(const struct shape *root, struct buf *out)
{
    static const struct dialect dot = {" [label=\"",      "\\n",     dot_node_end, "->", "->",
                                       " [style=dashed]", dot_escape};
    size_t next = 0;

    buf_puts(out,
             "digraph statefix {\n  graph [rankdir=LR, nodesep=0.12, ranksep=0.6]\n"
             "  node [shape=box, style=\"rounded,filled\", fontname=\"Helvetica\", fontsize=11]\n"
             "  edge [color=\"#8c959f\", arrowhead=none, tailport=e, headport=w]\n");
    draw_diagram(&dot, root, &next, out);
    buf_puts(out, "}\n");
}

/* Mermaid reads HTML and Markdown in labels, so all but plain punctuation becomes an entity. */
static void mermaid_escape(struct buf *out, char byte)
{
    if ((unsigned char)byte >= 0x80 || isalnum((unsigned char)byte) || strchr(" .,-/", byte))
        buf_putc(out, byte);
    else
        buf_printf(out, "#%d;", byte);
}

static void mermaid_node_end(struct buf *out, enum tone tone)
{
    buf_printf(out, "\"]:::%s\n", palette[tone].name);
}

void picture_to_mermaid(const struct shape *root, struct buf *out)
{
    static const struct dialect mermaid = {"[\"", "<br>", mermaid_node_end, "---",
                                           "-.-", "",     mermaid_escape};
    size_t next = 0;

    buf_puts(out, "flowchart LR\n");
    draw_diagram(&mermaid, root, &next, out);
    for (size_t i = 0; i < COUNT_OF(palette); i++)
        buf_printf(out, "  classDef %s fill:%s,stroke:%s,color:#1f2328\n", palette[i].name,
                   palette[i].fill, palette[i].stroke);
}
