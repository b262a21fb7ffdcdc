#include "model/select.h"

#include "base/quote.h"
#include "base/text.h"
#include "model/format.h"

#include <string.h>

enum pass {
    BY_LABEL,
    BY_NAME,
    BY_GLOB
};

static bool node_matches(const struct graph *graph, const struct node *node, const char *text,
                         enum pass pass)
{
    switch (pass) {
    case BY_LABEL:
        return text_is(node->label, text) ||
               (node->brief != node->label && text_is(node->brief, text));
    case BY_NAME:
        return text_is(node->address, text) || graph->format->names(node, text);
    default:
        return text_glob(text, node->address) ||
               (node->brief != node->address && text_glob(text, node->brief));
    }
}

static bool provider_matches(const struct provider *provider, const char *text, enum pass pass)
{
    /* A glob never takes a provider: that would reach far beyond the addresses that it shows. */
    return pass == BY_LABEL && (text_is(provider->address, text) || text_is(provider->brief, text));
}

static void run_pass(const struct graph *graph, const char *text, enum pass pass,
                     struct selection *selection)
{
    EACH (node, graph->nodes) {
        if (!node_matches(graph, *node, text, pass))
            continue;
        if (!(*node)->defines)
            LIST_PUSH(graph->arena, selection->nodes, *node);
        else if (pass != BY_GLOB)
            LIST_PUSH(graph->arena, selection->providers, (*node)->defines);
    }
    EACH (provider, graph->providers)
        if (!(*provider)->node && provider_matches(*provider, text, pass))
            LIST_PUSH(graph->arena, selection->providers, *provider);
}

/* An address that covers its instances begins with the text; a bare name does not. */
static int refuse_ambiguity(const struct selection *selection, const char *text, struct error *err)
{
    const char *first = NULL;

    for (size_t i = 0; i < selection->nodes.count + selection->providers.count; i++) {
        const char *address = i < selection->nodes.count
                                  ? selection->nodes.items[i]->address
                                  : selection->providers.items[i - selection->nodes.count]->address;

        if (text_starts(address, text))
            continue;
        if (first && !text_is(first, address))
            return error_set(err, "\"%s\" could be %s or %s; give the whole address", text, first,
                             address);
        first = address;
    }
    return 0;
}

int select_from(const struct graph *graph, const char *text, enum reach reach,
                struct selection *selection, struct error *err)
{
    *selection = (struct selection){0};
    run_pass(graph, text, BY_LABEL, selection);
    if (reach == SELECT_WIDE || (!selection->nodes.count && !selection->providers.count)) {
        run_pass(graph, text, BY_NAME, selection);
        if (reach == SELECT_NARROW && refuse_ambiguity(selection, text, err) < 0)
            return -1;
    }
    if (!selection->nodes.count && !selection->providers.count && strpbrk(text, "*?"))
        run_pass(graph, text, BY_GLOB, selection);
    return 0;
}

int select_nothing_matches(const struct graph *graph, const char *text, struct error *err)
{
    struct text_guess guess = {.typed = text};

    EACH (node, graph->nodes) {
        text_guess_consider(&guess, (*node)->brief);
        text_guess_consider(&guess, (*node)->address);
    }
    EACH (provider, graph->providers)
        text_guess_consider(&guess, (*provider)->brief);
    if (guess.best)
        return error_set(err, "nothing in the state matches \"%s\"; did you mean %s?", text,
                         quote_shell(graph->arena, guess.best));
    return error_set(
        err, "nothing in the state matches \"%s\"; `statefix graph --all` shows every name", text);
}
