/* From an output of another layer's state to the parent that it stands for. */
#include "evidence/origins.h"

#include "base/text.h"
#include "evidence/naming.h"
#include "model/value.h"

#include <string.h>

struct question {
    struct evidence *evidence;
    const struct origin *origin;
    const char *role;
    const char *recorded; /* what this state last read there; Terragrunt records nothing */
};

struct finding {
    const struct layer *layer;
    const char *value;           /* what earlier versions must have given too, to count */
    const struct parent *parent; /* the layer's own; or NULL */
    bool by_address;
    bool is_settled; /* this version gave the value, so that no earlier one has a say */
};

static const struct layer *layer_of(const struct question *question, size_t age)
{
    const struct surroundings *around = &question->evidence->index->around;

    return around->layer ? around->layer(around->context, question->origin, age) : NULL;
}

static const struct parent *parent_by_files(const struct question *question,
                                            const struct layer *layer, const char *value)
{
    const struct origin *origin = question->origin;
    struct trace trace = {.role = question->role};

    if (!layer->project)
        return NULL;
    trace_follow(layer->evidence,
                 layer->project->output(layer->project, origin->output, origin->attribute), &trace);
    if (trace.parents.members.count != 1 || trace.rivalled || trace.broken || trace.caveat ||
        (trace.assumed && !value))
        return NULL;

    /* The value must be that parent's, and not an earlier one's. */
    const struct parent *parent = trace.parents.members.items[0];
    return !value || text_tells_of(layer->evidence, value, parent) ? parent : NULL;
}

static size_t count_with_role(const struct evidence *evidence, const char *role)
{
    size_t count = 0;

    EACH (parent, evidence->parents)
        count += (*parent)->entries.count && parent_has_role(*parent, role);
    return count;
}

static struct finding find_in(const struct question *question, const struct layer *layer,
                              const char *sought)
{
    const struct origin *origin = question->origin;
    struct graph *graph = layer->evidence->graph;
    const char *own = graph->format->output(graph, origin->output, origin->attribute);
    const char *value = text_or(sought, own);
    struct finding finding = {layer, value, address_owner(layer->evidence, value, question->role)};

    finding.by_address = finding.parent;
    if (!finding.parent)
        finding.parent = parent_by_files(question, layer, value);
    /*
     * `state rm` takes a parent and leaves the outputs that tell of it. But an IP address that is
     * still given out may have passed to something else.
     */
    finding.is_settled = finding.parent || (text_is(value, own) &&
                                            (count_with_role(layer->evidence, question->role) ||
                                             !is_host_name(address_host(graph->arena, value))));
    return finding;
}

/* If the output was moved between two parents that both remain, this state may not have followed.
 */
static bool was_switched(const struct question *question, const struct finding *now)
{
    const struct layer *older;

    if (question->recorded || count_with_role(now->layer->evidence, question->role) < 2)
        return false;
    for (size_t age = 1; (older = layer_of(question, age)); age++) {
        const struct parent *then = find_in(question, older, NULL).parent;

        if (then && !text_is(then->key, now->parent->key) &&
            map_get(&now->layer->evidence->parents_by_key, then->key))
            return true;
    }
    return false;
}

static struct parent *parent_in_layer(const struct question *question, struct trace *trace)
{
    struct evidence *evidence = question->evidence;
    struct finding finding = {.value = question->recorded};
    const struct layer *layer;

    for (size_t age = 0; !finding.is_settled && (layer = layer_of(question, age)); age++)
        finding = find_in(question, layer, finding.value);
    if (!finding.parent || !finding.parent->kind)
        return NULL;

    /* A name leads to whichever has it now, so what is here may have been made in a successor. */
    struct parent theirs = *finding.parent;
    if (!finding.by_address) {
        theirs.created = 0;
        theirs.fields = fields_copy(evidence->arena, &theirs.fields);
        fields_unset(&theirs.fields, "unique");
    }

    struct parent *parent = parent_adopt(evidence, &theirs, theirs.key);
    parent->label = parent->entries.count ? parent->label : parent->selector;
    trace->layer = finding.layer->name;
    trace_note_alteration(trace, question->origin, finding.value);
    if (was_switched(question, &finding))
        trace->caveat = "that output once led to another, and this state may not have followed";
    return parent;
}

/* "cluster_endpoint" and "cluster_arn" are of one cluster; "hub_arn" and "cluster_peer" are not. */
static bool locates_the_same(const char *key, const char *name)
{
    const char *last = strrchr(name, '_');
    size_t stem = last ? (size_t)(last - name) + 1 : 0;

    return strncmp(key, name, stem) == 0 &&
           (text_is(key + stem, "arn") || text_is(key + stem, "id") ||
            text_is(key + stem, "self_link") || text_is(key, name));
}

static struct parent *parent_beside(const struct question *question, const struct node *node,
                                    struct trace *trace)
{
    struct evidence *evidence = question->evidence;
    const struct origin *origin = question->origin;
    enum openness openness = VALUE_PLAIN;
    struct span outputs = value_setting(evidence->graph, node, "outputs", &openness);
    const char *name = origin->output;
    struct parent *found = NULL;

    if (strchr(origin->attribute, '.'))
        return NULL;
    if (*origin->attribute) {
        outputs = span_get(outputs, name);
        name = origin->attribute;
    }
    SPAN_EACH (output, outputs) {
        if (!locates_the_same(text_or(span_text(evidence->arena, output.key), ""), name))
            continue;

        struct parent *parent =
            parent_located(evidence, span_text(evidence->arena, output.value), question->role);
        if (parent && found && parent != found)
            return NULL;
        found = parent ? parent : found;
    }
    if (found && strstr(question->recorded, "://") &&
        !could_be_server_of(evidence, found, question->recorded))
        trace->caveat = "the endpoint that is recorded beside its name is not one of its service";
    return found;
}

void trace_follow_output(struct evidence *evidence, const struct answer *answer,
                         const struct origin *origin, struct trace *trace)
{
    struct node *node = origin->nodes.count == 1 ? origin->nodes.items[0] : NULL;
    struct question question = {evidence, origin, trace->role};
    struct parent *parent = NULL;

    if (node && origin->output)
        question.recorded =
            node_text_at(evidence, node,
                         arena_printf(evidence->arena, "outputs.%s%s%s", origin->output,
                                      *origin->attribute ? "." : "", origin->attribute));
    if (origin->output && (question.recorded || origin->unit))
        parent = parent_in_layer(&question, trace);
    if (!parent && question.recorded)
        parent = parent_beside(&question, node, trace);
    trace_note_alteration(trace, origin, question.recorded);
    if (node) {
        LIST_PUSH(evidence->arena, trace->outputs, node);
        LIST_PUSH(evidence->arena, trace->groups, node->group);
    }
    if (!trace_add_parent(evidence, trace, parent)) {
        trace->server = text_or(trace->server, question.recorded);
        trace->rivalled |= answer->alternatives;
    } else if (!node || !trace->layer) {
        trace_limit(trace, GRADE_INFERRED);
    }
}
