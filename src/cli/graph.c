#include "cli/planning.h"

#include "base/text.h"
#include "report/picture.h"

static int run_graph(struct arena *arena, struct options *options, struct error *err)
{
    struct run run;
    struct state *state;
    struct buf text = {0};

    if (plan_state_at(arena, options, options_argument(options, 0), &run, &state, err) < 0)
        return -1;

    const struct shape *root =
        picture_build(arena, state->plan, state->report.name,
                      (struct picture_options){options->affected, options->all});
    if (text_is(options->format, "dot"))
        picture_to_dot(root, &text);
    else if (text_is(options->format, "mermaid"))
        picture_to_mermaid(root, &text);
    else
        picture_to_tree(root, output_terminal(), &text);
    output_buffer(&text);
    return EXIT_CLEAN;
}

const struct command graph_command = {
    .name = "graph",
    .bit = GRAPH,
    .arguments = "[STATE]",
    .summary = "draw what lives in what, coloured by verdict",
    .description = "Draws each parent with what it holds. A solid line means that a resource lives "
                   "there; a dashed one, that it may, or only depends on it.",
    .formats = "text dot mermaid",
    .most_arguments = 1,
    .examples = {"statefix graph --affected",
                 "statefix graph stack.json --format dot | dot -Tsvg > stack.svg"},
    .run = run_graph,
};
