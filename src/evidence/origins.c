#include "evidence/origins.h"

#include "base/text.h"
#include "evidence/naming.h"
#include "model/value.h"

#include <string.h>

/* Files that feed files that feed a provider; it also ends a cycle. */
#define MAX_HOPS 6

static void follow(struct evidence *evidence, const struct answer *answer, struct trace *trace,
                   int hops);

static bool add_parent(struct evidence *evidence, struct trace *trace, struct parent *parent)
{
    if (!parent || !parent->kind || !parent_has_role(parent, ROLE_ANY))
        return false;
    set_add(evidence->arena,
            parent_has_role(parent, trace->role) ? &trace->parents : &trace->others, parent);
    return true;
}

static const char *text_at(struct evidence *evidence, const struct node *node, const char *path)
{
    string_list found = {0};

    if (*path)
        value_collect(evidence->graph, node, &(string_list){&path, 1, 1}, &found);
    return found.count == 1 ? found.items[0] : NULL;
}

static struct parent *owner_of(struct evidence *evidence, const char *address, const char *role)
{
    const struct parent_set *owners =
        parents_at(evidence, address ? address_host(evidence->arena, address) : NULL, role);

    return owners->members.count == 1 ? owners->members.items[0] : NULL;
}

/* The resource is the parent, holds its address, or is a part of it. */
static bool follow_node(struct evidence *evidence, const struct origin *origin,
                        const struct node *node, struct trace *trace)
{
    const struct ties *ties = ties_of(evidence, node);
    bool found = false;

    if (add_parent(evidence, trace, ties->self))
        return true;

    const char *address = text_at(evidence, node, origin->attribute);
    if (add_parent(evidence, trace, owner_of(evidence, address, ROLE_ANY)))
        return true;
    EACH (containment, ties->traits->lives_in) {
        bool scoped;
        const struct parent_set *set = attribute_parents(evidence, node, containment, &scoped);

        if (set && scoped && set->members.count == 1 &&
            parent_has_role(set->members.items[0], trace->role))
            found |= add_parent(evidence, trace, set->members.items[0]);
    }
    return found;
}

/* Returns whether the resource only passes on what one of its own arguments was given. */
static bool follow_through(struct evidence *evidence, const struct origin *origin,
                           struct trace *trace, int hops)
{
    struct project *project = evidence->index->around.project;
    const struct traits *traits = catalog_traits(evidence->catalog, origin->type);
    const char *within = strchr(origin->attribute, '.');
    bool passes = false;

    EACH (argument, traits->passes_on) {
        /* terraform_data's "output.host" is its "input.host". */
        const char *path = arena_printf(evidence->arena, "%s%s", *argument, text_or(within, ""));
        const struct answer *answer = project->origin_argument(project, origin, path);

        passes |= answer->presence == PRESENCE_SET;
        follow(evidence, answer, trace, hops + 1);
    }
    if (!passes && text_starts(origin->attribute, "triggers.")) {
        follow(evidence, project->origin_argument(project, origin, origin->attribute), trace,
               hops + 1);
        return true;
    }
    return passes;
}

static void follow_resource(struct evidence *evidence, const struct answer *answer,
                            const struct origin *origin, struct trace *trace, int hops)
{
    bool found = false;

    if (!origin->nodes.count) {
        trace->is_lost = true;
        return;
    }
    EACH (node, origin->nodes)
        if (!(*node)->superseded)
            found |= follow_node(evidence, origin, *node, trace);
    if (found || follow_through(evidence, origin, trace, hops)) {
        LIST_PUSH(evidence->arena, trace->groups, origin->nodes.items[0]->group);
        return;
    }
    trace->stray = origin;
    trace->rivalled |= answer->alternatives;
}

/* The parent that the other layer's own files and state give for the output. */
static const struct parent *parent_of_output(const struct layer *layer, const struct origin *origin,
                                             const char *recorded, const char *role)
{
    struct graph *graph = layer->evidence->graph;
    struct trace trace = {.role = role};

    if (!recorded && !*origin->attribute)
        recorded = graph->format->output(graph, origin->output);

    const struct parent *owner = owner_of(layer->evidence, recorded, role);
    if (owner || !layer->project)
        return owner;
    trace_follow(layer->evidence,
                 layer->project->output(layer->project, origin->output, origin->attribute), &trace);
    if (trace.parents.members.count != 1 || trace.rivalled)
        return NULL;
    /* What was recorded must be that parent's, and not an earlier one's. */
    owner = trace.parents.members.items[0];
    return !recorded || text_tells_of(layer->evidence, recorded, owner) ? owner : NULL;
}

/* "cluster_endpoint" and "cluster_arn" are of one cluster; "hub_endpoint" is of another. */
static size_t stem_of(const char *name)
{
    const char *last = strrchr(name, '_');

    return last ? (size_t)(last - name) + 1 : 0;
}

static struct parent *parent_beside(struct evidence *evidence, const struct node *node,
                                    const struct origin *origin, const char *role)
{
    enum openness openness = VALUE_PLAIN;
    struct span outputs = value_setting(evidence->graph, node, "outputs", &openness);
    const char *name = origin->output;
    struct parent *found = NULL;

    if (*origin->attribute && !strchr(origin->attribute, '.')) {
        outputs = span_get(outputs, name);
        name = origin->attribute;
    }
    SPAN_EACH (output, outputs) {
        const char *key = text_or(span_text(evidence->arena, output.key), "");

        if (stem_of(key) != stem_of(name) || strncmp(key, name, stem_of(name)) != 0)
            continue;

        struct parent *parent =
            parent_located(evidence, span_text(evidence->arena, output.value), role);
        if (parent && found && parent != found)
            return NULL;
        found = parent ? parent : found;
    }
    return found;
}

static void follow_output(struct evidence *evidence, const struct answer *answer,
                          const struct origin *origin, struct trace *trace)
{
    const struct surroundings *around = &evidence->index->around;
    struct node *node = origin->nodes.count == 1 ? origin->nodes.items[0] : NULL;
    const char *recorded = NULL;
    struct parent *parent = NULL;

    if (node && origin->output)
        recorded = text_at(evidence, node,
                           arena_printf(evidence->arena, "outputs.%s%s%s", origin->output,
                                        *origin->attribute ? "." : "", origin->attribute));

    layer_list layers = origin->output && (recorded || origin->unit) && around->layers
                            ? around->layers(around->context, origin)
                            : (layer_list){0};
    for (size_t i = 0; i < layers.count && !parent; i++) {
        const struct parent *theirs =
            parent_of_output(&layers.items[i], origin, recorded, trace->role);

        if (theirs && theirs->kind) {
            parent = parent_adopt(evidence, theirs, theirs->key);
            parent->label = parent->entries.count ? parent->label : parent->selector;
            trace->layer = layers.items[i].name;
        }
    }
    if (!parent && recorded)
        parent = parent_beside(evidence, node, origin, trace->role);
    if (node) {
        LIST_PUSH(evidence->arena, trace->outputs, node);
        LIST_PUSH(evidence->arena, trace->groups, node->group);
    }
    if (!add_parent(evidence, trace, parent)) {
        trace->server = text_or(trace->server, recorded);
        trace->rivalled |= answer->alternatives;
    } else if (!node || !trace->layer) {
        trace->most = trace->most < GRADE_INFERRED ? trace->most : GRADE_INFERRED;
    }
}

/* Of a template's pieces, such as "https://" and ":443", none could stand alone. */
static bool could_be_host(const struct answer *answer, const char *text)
{
    return !answer->parts || (strchr(text, '.') && !strchr(text, '\n')) ||
           strstr(text, "localhost");
}

static void follow(struct evidence *evidence, const struct answer *answer, struct trace *trace,
                   int hops)
{
    if (answer->presence != PRESENCE_SET || hops > MAX_HOPS)
        return;
    trace->assumed |= answer->assumed != NULL;
    trace->server = text_or(trace->server, answer->text && *answer->text ? answer->text : NULL);
    EACH (origin, answer->origins) {
        trace->is_set |= origin->kind != ORIGIN_EMPTY;
        if (origin->kind == ORIGIN_RESOURCE)
            follow_resource(evidence, answer, origin, trace, hops);
        else if (origin->kind == ORIGIN_OUTPUT)
            follow_output(evidence, answer, origin, trace);
        else if (origin->kind == ORIGIN_UNREADABLE)
            trace->broken = origin;
        else if (origin->kind == ORIGIN_LITERAL)
            trace->rivalled |= answer->alternatives && could_be_host(answer, origin->text);
        else if (origin->kind == ORIGIN_UNKNOWN)
            trace->rivalled |= answer->alternatives;
    }
}

void trace_follow(struct evidence *evidence, const struct answer *answer, struct trace *trace)
{
    if (!trace->where && answer->presence == PRESENCE_SET && answer->file) {
        trace->where = arena_printf(evidence->arena, "%s:%u", answer->file, answer->line);
        trace->most = GRADE_PROVED;
    }
    follow(evidence, answer, trace, 0);
}

enum grade trace_grade(struct evidence *evidence, const struct trace *trace,
                       const struct node *node)
{
    const struct parent *parent = trace->parents.members.items[0];
    set_list reached = edges_reach(evidence, node, NULL, trace->role);
    bool own_edge = is_reached(evidence, parent), agrees = own_edge, other_edge = false;

    EACH (group, trace->groups)
        agrees |= group_is_reached(evidence, *group);
    EACH (set, reached)
        other_edge |= (*set)->members.count > 1 || (*set)->members.items[0] != parent;
    if (trace->rivalled || trace->parents.members.count > 1 || (trace->groups.count && !agrees) ||
        (other_edge && !own_edge))
        return GRADE_POSSIBLE;
    if (trace->broken || (trace->assumed && other_edge))
        return trace->most < GRADE_PROBABLE ? trace->most : GRADE_PROBABLE;
    return trace->most;
}

const char *trace_weakness(const struct trace *trace, enum grade grade)
{
    if (trace->rivalled || trace->parents.members.count > 1)
        return "that is one of several choices";
    if (grade == GRADE_POSSIBLE)
        return "the state does not bear that out, and the files may be newer";
    return trace->broken ? "part of the way cannot be read"
                         : "a variable chose it, and the last apply may have had another value";
}

struct record placed_apart(struct evidence *evidence, const struct record *home,
                           const struct trace *trace)
{
    /* A name that is written out leaves no edge, so the edges to other parents are mere order. */
    bool is_named = !trace->groups.count && !trace->rivalled && !trace->assumed &&
                    trace->most >= GRADE_INFERRED;
    bool is_sure = is_named || (home->grade == trace->most && home->grade > GRADE_POSSIBLE &&
                                !trace->is_ambient);
    /* A parent of another role is no sure home, but is surely where the provider connects. */
    bool connects_there = !trace->parents.members.count && !trace->rivalled && !trace->assumed;

    return (struct record){.claim = CLAIM_LIVES_ELSEWHERE,
                           .grade = is_sure || connects_there ? GRADE_PROVED : GRADE_POSSIBLE,
                           .instead = home->parents,
                           .reason = arena_printf(evidence->arena,
                                                  "the files put it in another parent (%s)",
                                                  text_or(trace->where, "the project")),
                           .idle = true};
}

const char *trace_report_broken(struct evidence *evidence, const struct origin *broken)
{
    struct arena *arena = evidence->arena;
    const char *where = broken->line ? arena_printf(arena, "%s:%u", broken->file, broken->line)
                                     : text_or(broken->file, "the project");
    const char *notice = arena_printf(arena, "%s: %s%s%s", where, broken->cause,
                                      broken->remedy ? "; " : "", text_or(broken->remedy, ""));

    if (!text_among(&evidence->notices, notice))
        LIST_PUSH(arena, evidence->notices, notice);
    return arena_printf(arena, "the files that could tell where it lives cannot be read (%s)",
                        where);
}
