#include "evidence/origins.h"

#include "base/text.h"
#include "evidence/taken.h"
#include "model/kubeconfig.h"
#include "model/value.h"

#include <string.h>

/* Files that feed files that feed a provider; it also ends a cycle. */
#define MAX_HOPS 6

static void follow(struct evidence *evidence, const struct answer *answer, struct trace *trace,
                   int hops);

bool trace_add_parent(struct evidence *evidence, struct trace *trace, struct parent *parent)
{
    if (!parent || !parent->kind || !parent_has_role(parent, ROLE_ANY))
        return false;
    set_add(evidence->arena,
            parent_has_role(parent, trace->role) ? &trace->parents : &trace->others, parent);
    return true;
}

const char *node_text_at(struct evidence *evidence, const struct node *node, const char *path)
{
    string_list found = {0};

    if (*path)
        value_collect(evidence->graph, node, &(string_list){&path, 1, 1}, &found);
    return found.count == 1 ? found.items[0] : NULL;
}

struct parent *address_owner(struct evidence *evidence, const char *address, const char *role)
{
    const struct parent_set *owners =
        parents_at(evidence, address ? address_host(evidence->arena, address) : NULL, role);

    return owners->members.count == 1 ? owners->members.items[0] : NULL;
}

void trace_limit(struct trace *trace, enum grade most)
{
    trace->most = trace->most < most ? trace->most : most;
}

void trace_note_alteration(struct trace *trace, const struct origin *origin, const char *value)
{
    if (origin->is_altered && value && strchr(value, '.') && !strchr(value, '\n'))
        trace->caveat = taken_caveat(TAKEN_ALTERED_ADDRESS);
}

/* The resource is the parent, holds its address, or is a part of it. */
static bool follow_node(struct evidence *evidence, const struct origin *origin,
                        const struct node *node, struct trace *trace)
{
    const struct ties *ties = ties_of(evidence, node);
    bool found = false;

    if (trace_add_parent(evidence, trace, ties->self))
        return true;

    const char *address = node_text_at(evidence, node, origin->attribute);
    if (trace_add_parent(evidence, trace, address_owner(evidence, address, ROLE_ANY)))
        return true;
    EACH (containment, ties->traits->lives_in) {
        bool scoped;
        const struct parent_set *set = attribute_parents(evidence, node, containment, &scoped);

        if (set && scoped && set->members.count == 1 &&
            parent_has_role(set->members.items[0], trace->role))
            found |= trace_add_parent(evidence, trace, set->members.items[0]);
    }
    return found;
}

/* Which of them a provider takes is then up to the file's current context. */
static bool holds_several_clusters(struct evidence *evidence, const struct origin *origin,
                                   const char *argument)
{
    const char *text = node_text_at(evidence, origin->nodes.items[0], argument);
    struct error not_a_kubeconfig;
    json_t *config;

    return text && strstr(text, "clusters") &&
           kubeconfig_parse(evidence->arena, (struct bytes){text, strlen(text)}, &config,
                            &not_a_kubeconfig) == 0 &&
           json_array_size(json_object_get(config, "clusters")) > 1;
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
        trace->rivalled |= holds_several_clusters(evidence, origin, *argument);
    }
    if (!passes && text_starts(origin->attribute, "triggers.")) {
        follow(evidence, project->origin_argument(project, origin, origin->attribute), trace,
               hops + 1);
        return true;
    }
    return passes;
}

static enum taken follow_resource(struct evidence *evidence, const struct answer *answer,
                                  const struct origin *origin, struct trace *trace, int hops)
{
    bool found = false;

    if (!origin->nodes.count) {
        trace->is_lost = true;
        return TAKEN_NOTHING;
    }
    EACH (node, origin->nodes)
        if (!(*node)->superseded)
            found |= follow_node(evidence, origin, *node, trace);
    if (!found && !follow_through(evidence, origin, trace, hops)) {
        trace->stray = origin;
        trace->rivalled |= answer->alternatives;
        return TAKEN_NOTHING;
    }
    LIST_PUSH(evidence->arena, trace->groups, origin->nodes.items[0]->group);

    const char *value = node_text_at(evidence, origin->nodes.items[0], origin->attribute);
    if (found)
        return taken_by(evidence->arena, answer, origin, address_owner(evidence, value, ROLE_ANY));
    trace_note_alteration(trace, origin, value);
    return TAKEN_NOTHING;
}

/* An address that no parent has may be a predecessor's, so it is no sign of living elsewhere. */
static void follow_recorded(struct evidence *evidence, const struct origin *origin,
                            struct trace *trace)
{
    trace_note_alteration(trace, origin, origin->text);
    if (trace_add_parent(evidence, trace, address_owner(evidence, origin->text, ROLE_ANY)))
        trace_limit(trace, GRADE_INFERRED);
    else
        trace->rivalled |= origin->is_branch;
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
    enum taken most = TAKEN_NOTHING;

    if (answer->presence != PRESENCE_SET || hops > MAX_HOPS)
        return;
    trace->assumed |= answer->assumed != NULL;
    trace->server = text_or(trace->server, answer->text && *answer->text ? answer->text : NULL);
    EACH (origin, answer->origins) {
        enum taken taken = TAKEN_NOTHING;

        trace->is_set |= origin->kind != ORIGIN_EMPTY;
        if (origin->kind == ORIGIN_RESOURCE)
            taken = follow_resource(evidence, answer, origin, trace, hops);
        else if (origin->kind == ORIGIN_OUTPUT)
            trace_follow_output(evidence, answer, origin, trace);
        else if (origin->kind == ORIGIN_UNREADABLE)
            trace->broken = origin;
        else if (origin->kind == ORIGIN_RECORDED)
            follow_recorded(evidence, origin, trace);
        else if (origin->kind == ORIGIN_LITERAL)
            trace->rivalled |= origin->is_branch && could_be_host(answer, origin->text);
        else if (origin->kind == ORIGIN_UNKNOWN)
            trace->rivalled |= origin->is_branch && answer->alternatives;
        most = taken > most ? taken : most;
    }
    trace->caveat = text_or(trace->caveat, taken_caveat(most));
}

void trace_follow(struct evidence *evidence, const struct answer *answer, struct trace *trace)
{
    if (!trace->where && answer->presence == PRESENCE_SET && answer->file) {
        trace->where = arena_printf(evidence->arena, "%s:%u", answer->file, answer->line);
        trace->most = GRADE_PROVED;
    }
    follow(evidence, answer, trace, 0);
}

bool trace_is_borne_out(struct evidence *evidence, const struct trace *trace,
                        const struct node *node)
{
    edges_mark(evidence, node, NULL);
    EACH (group, trace->groups)
        if (group_is_reached(evidence, *group))
            return true;
    return is_reached(evidence, trace->parents.members.items[0]);
}

enum grade trace_grade(struct evidence *evidence, const struct trace *trace,
                       const struct node *node)
{
    const struct parent *parent = trace->parents.members.items[0];
    bool agrees = trace_is_borne_out(evidence, trace, node);
    set_list reached = edges_reach(evidence, node, NULL, trace->role);
    bool own_edge = is_reached(evidence, parent), other_edge = false;

    EACH (set, reached)
        other_edge |= (*set)->members.count > 1 || (*set)->members.items[0] != parent;
    if (trace->rivalled || trace->parents.members.count > 1 || (trace->groups.count && !agrees) ||
        (other_edge && !own_edge))
        return GRADE_POSSIBLE;
    /*
     * A branch that was not taken leaves its edge too. A provisioner's choice is mostly between two
     * addresses of one machine; a provider's may be between this server and any other.
     */
    if (trace->broken || trace->caveat ||
        (trace->assumed && (other_edge || !text_is(trace->role, ROLE_HOST))))
        return trace->most < GRADE_PROBABLE ? trace->most : GRADE_PROBABLE;
    return trace->most;
}

const char *trace_weakness(const struct trace *trace, enum grade grade)
{
    if (trace->rivalled || trace->parents.members.count > 1)
        return "that is one of several choices";
    if (grade == GRADE_POSSIBLE)
        return "the state does not bear that out, and the files may be newer";
    if (trace->caveat)
        return trace->caveat;
    return trace->broken ? "part of the way cannot be read"
                         : "a variable chose it, and the last apply may have had another value";
}

struct record placed_apart(struct evidence *evidence, const struct record *home,
                           const struct trace *trace)
{
    /* A name that is written out leaves no edge, so the edges to other parents are mere order. */
    bool is_named = !trace->groups.count && !trace->rivalled && !trace->assumed && !trace->caveat &&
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
