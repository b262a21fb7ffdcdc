/* Puts all of a state's questions to one run of its tool, and weighs the answers. */
#include "adapters/probe/probes.h"
#include "adapters/probe/provider/witness.h"

#include "base/quote.h"
#include "base/text.h"
#include "model/format.h"

static bool is_pulumi(const struct inquiry *inquiry)
{
    return text_is(inquiry->evidence->graph->format->name, "pulumi");
}

struct inquiry *inquiry_open(struct evidence *evidence, const struct store *store,
                             const struct store_options *options)
{
    struct inquiry *inquiry = ARENA_NEW(evidence->arena, struct inquiry);
    struct error err;

    *inquiry = (struct inquiry){.evidence = evidence, .store = store};
    if (store_project_tool(store, evidence->graph->format->name, options, &inquiry->project, &err) <
        0)
        inquiry->problem = arena_strdup(evidence->arena, err.text);
    EACH (node, evidence->graph->nodes)
        if ((*node)->superseded)
            *map_place(evidence->arena, &inquiry->twinned, (*node)->address) = *node;
    return inquiry;
}

const struct node *inquiry_entry(const struct inquiry *inquiry, const struct parent *parent)
{
    EACH (each, parent->entries) {
        const struct node *node = *each;

        /* Neither tool says which of two twins it has read. */
        if (!node->data && !node->external && !node->component && node->provider &&
            !map_get(&inquiry->twinned, node->address) &&
            !text_among(&inquiry->evidence->catalog->unbelieved, node->provider->package))
            return node;
    }
    return NULL;
}

struct probe_request *inquiry_request(struct inquiry *inquiry, const struct parent *parent)
{
    struct arena *arena = inquiry->evidence->arena;
    struct probe_request *request = ARENA_NEW(arena, struct probe_request);
    struct question *question = ARENA_NEW(arena, struct question);
    const struct node *entry = inquiry_entry(inquiry, parent);

    *question = (struct question){inquiry, parent, entry, witnesses_for(inquiry, entry)};
    *request = (struct probe_request){.probe = provider_probe.name, .question = question};
    return request;
}

static const struct node *find_witness(struct refresh *refresh, const struct question *question)
{
    EACH (node, question->witnesses) {
        const struct reading *reading = refresh_add(refresh, *node);

        if (reading->sighting == SIGHTING_FOUND &&
            (has_unique_id(question->inquiry, *node) ||
             reading_likeness(question->inquiry, reading) == LIKENESS_SAME))
            return *node;
    }
    return NULL;
}

static const char *lack_of_witness(const struct question *question)
{
    return question->witnesses.count
               ? "nothing else was found that would show that the credentials are this account's"
               : "the state has nothing else that could show that the credentials are this "
                 "account's";
}

/* The Azure probe looks for where a resource went. A provider does not, and AKS cannot move. */
static bool may_have_moved(struct arena *arena, const struct parent *parent)
{
    const char *id = text_lower(arena, text_or(parent->fields.locator, ""));

    return text_glob("/subscriptions/*/providers/*", id) && !text_glob("*/managedclusters/*", id);
}

static void conclude_deleted(struct probe_context *context, struct refresh *refresh,
                             struct probe_request *request)
{
    const struct node *witness = find_witness(refresh, request->question);

    request->missed = !witness || may_have_moved(refresh->scratch, request->question->parent);
    if (!request->missed)
        probe_answer(context, request, PROBE_ABSENT, "`%s` finds %s, and reports this one deleted",
                     refresh->name, witness->brief);
    else
        probe_answer(context, request, PROBE_UNKNOWN, "`%s` reports it deleted, but %s",
                     refresh->name,
                     witness ? "so it would if it had been moved to another resource group"
                             : lack_of_witness(request->question));
}

static void conclude_found(struct probe_context *context, struct refresh *refresh,
                           struct probe_request *request, const struct reading *reading)
{
    struct question *question = request->question;

    question->due_for_replacement = reading->due_for_replacement;
    if (reading_likeness(question->inquiry, reading) != LIKENESS_OTHER) {
        probe_answer(context, request, PROBE_PRESENT, "`%s` finds it", refresh->name);
        return;
    }
    request->renewed = is_read_by_path(question->parent) || find_witness(refresh, question);
    if (request->renewed)
        probe_answer(context, request, PROBE_PRESENT,
                     "`%s` finds one of that name, with another unique id", refresh->name);
    else
        probe_answer(context, request, PROBE_UNKNOWN,
                     "`%s` finds one of that name with another unique id, but %s", refresh->name,
                     lack_of_witness(question));
}

/* What the tool said is not repeated, so the user is told how to hear it. */
static void conclude_unread(struct probe_context *context, struct refresh *refresh,
                            struct probe_request *request, const struct reading *reading)
{
    const struct inquiry *inquiry = request->question->inquiry;
    struct arena *scratch = refresh->scratch;
    const char *target = arena_printf(scratch, "%s-target=%s", is_pulumi(inquiry) ? "-" : "",
                                      reading->node->address);
    const char *command = is_pulumi(inquiry)
                              ? arena_printf(scratch, "refresh --preview-only --stack %s",
                                             quote_shell(scratch, inquiry->store->stack))
                              : "plan";

    probe_answer(
        context, request, PROBE_UNKNOWN, "`%s` %s; to see why, run `%s %s %s`", refresh->name,
        reading->sighting == SIGHTING_FAILED ? "could not read it"
                                             : text_or(refresh->failure, "did not read it"),
        inquiry->project.command, command, quote_shell(scratch, target));
}

static void conclude(struct probe_context *context, struct refresh *refresh,
                     struct probe_request *request)
{
    const struct reading *reading = refresh_add(refresh, request->question->entry);

    if (reading->sighting == SIGHTING_DELETED)
        conclude_deleted(context, refresh, request);
    else if (reading->sighting == SIGHTING_FOUND)
        conclude_found(context, refresh, request, reading);
    else if (reading->sighting == SIGHTING_FOREIGN)
        probe_answer(context, request, PROBE_UNKNOWN,
                     "`%s` works on a state in which it has another id", refresh->name);
    else
        conclude_unread(context, refresh, request, reading);
}

static void ask_tool(struct probe_context *context, const struct inquiry *inquiry,
                     const probe_request_list *requests)
{
    struct arena scratch = {0};
    struct refresh refresh = {.inquiry = inquiry, .scratch = &scratch};

    EACH (request, *requests) {
        const struct question *question = (*request)->question;

        refresh_add(&refresh, question->entry)->values_wanted |=
            has_fingerprint(inquiry, question->entry);
        EACH (witness, question->witnesses)
            refresh_add(&refresh, *witness)->values_wanted |= !has_unique_id(inquiry, *witness);
    }
    (is_pulumi(inquiry) ? refresh_pulumi : refresh_terraform)(&refresh);
    if (context->trace)
        context->trace(arena_printf(&scratch, "`%s` of %zu target%s %s", refresh.name,
                                    refresh.readings.count, text_plural(refresh.readings.count),
                                    text_or(refresh.failure, "succeeded")));
    EACH (request, *requests)
        conclude(context, &refresh, *request);
    arena_release(&scratch);
}

/* A kind in statefix.yaml may name this probe, and its requests then have no question. */
static const struct inquiry *inquiry_of(const struct probe_request *request)
{
    return request->question ? request->question->inquiry : NULL;
}

static void ask(struct probe_context *context, const probe_request_list *requests)
{
    EACH (request, *requests) {
        const struct inquiry *inquiry = inquiry_of(*request);
        probe_request_list own = {0};

        if (!inquiry || (*request)->evidence)
            continue;
        if (inquiry->problem) {
            probe_answer(context, *request, PROBE_UNKNOWN, "its provider cannot be asked: %s",
                         inquiry->problem);
            continue;
        }
        EACH (other, *requests)
            if (inquiry_of(*other) == inquiry)
                LIST_PUSH(context->arena, own, *other);
        ask_tool(context, inquiry, &own);
    }
}

const struct probe provider_probe = {"provider", ask};
