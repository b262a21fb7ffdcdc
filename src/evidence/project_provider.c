/* From the project's files: which parent a provider block is configured from. */
#include "evidence/origins.h"

#include "base/text.h"
#include "base/url.h"
#include "evidence/naming.h"
#include "model/value.h"

#include <string.h>

/* What the files say of one provider. Whether each resource's edges agree is still to be seen. */
struct reading {
    struct evidence *evidence;
    struct project *project;
    struct placement *placement;
    struct trace trace;
    const char *how; /* the reason for a lives_in record */
    const char *unlinked;
    bool is_undeclared; /* an alias or a module's provider, whose block has been taken out */
    bool is_foreign;    /* its kubeconfig trusts an authority that no cluster here has */
};

static string_list arguments_for(const struct reading *reading, const char *what)
{
    const struct pairing *pairing = reading->placement->pairing;

    if (pairing && pairing->arguments)
        return document_texts(reading->evidence->arena, pairing->arguments, what);
    if (!text_is(what, "address"))
        return (string_list){0};
    return pairing ? pairing->settings : reading->evidence->catalog->addresses;
}

static const struct answer *ask(const struct reading *reading, const char *path)
{
    return reading->project->provider_argument(reading->project, reading->placement->provider,
                                               path);
}

/* The first of those arguments that is set, or NULL. */
static const struct answer *first_set(const struct reading *reading, const char *what)
{
    string_list paths = arguments_for(reading, what);

    EACH (path, paths) {
        const struct answer *answer = ask(reading, *path);

        EACH (origin, answer->origins)
            if (origin->kind != ORIGIN_EMPTY)
                return answer;
    }
    return NULL;
}

static struct trace trace_of(const struct reading *reading, const struct answer *answer)
{
    const struct pairing *pairing = reading->placement->pairing;
    struct trace trace = {.role = pairing ? pairing->role : ROLE_UNKNOWN};

    if (answer)
        trace_follow(reading->evidence, answer, &trace);
    return trace;
}

static bool take(struct reading *reading, struct trace trace, const char *what)
{
    if (!trace.parents.members.count)
        return false;
    trace.broken = trace.broken ? trace.broken : reading->trace.broken;
    trace.assumed |= reading->trace.assumed;
    reading->trace = trace;
    reading->how =
        arena_printf(reading->evidence->arena, "its provider's %s comes from it (%s%s%s)", what,
                     trace.where, trace.layer ? ", by way of " : "", text_or(trace.layer, ""));
    return true;
}

static bool take_named(struct reading *reading, struct named named, const char *where,
                       const char *how)
{
    if (!named.parent)
        return false;
    reading->trace = (struct trace){.role = reading->trace.role,
                                    .is_set = true,
                                    .where = where,
                                    .most = named.grade,
                                    .assumed = reading->trace.assumed,
                                    .rivalled = reading->trace.rivalled,
                                    .broken = reading->trace.broken,
                                    .is_ambient = reading->trace.is_ambient};
    set_add(reading->evidence->arena, &reading->trace.parents, named.parent);
    reading->how = arena_printf(reading->evidence->arena, "%s (%s)", how, where);
    return true;
}

/* A token is for one cluster, so the name that it is asked for says where the provider connects. */
static bool read_exec(struct reading *reading)
{
    const struct answer *exec = first_set(reading, "exec");
    struct clues clues = {.server = reading->trace.server, .outputs = reading->trace.outputs};
    string_list paths = arguments_for(reading, "exec");

    EACH (path, paths) {
        const char *block =
            arena_strndup(reading->evidence->arena, *path, (size_t)(strrchr(*path, '.') - *path));

        clues.has_environment |=
            ask(reading, arena_printf(reading->evidence->arena, "%s.env", block))->presence ==
            PRESENCE_SET;
    }
    for (size_t i = 0; exec && i < exec->elements.count; i++) {
        const char *text = exec->elements.items[i]->text;

        if (i > 0 && is_cluster_flag(reading->evidence, exec->elements.items[i - 1]->text)) {
            struct trace name = trace_of(reading, exec->elements.items[i]);

            if (!clues.server && !reading->trace.stray && take(reading, name, "cluster name"))
                return true;
            text = name.server;
            reading->trace.assumed |= name.assumed;
        }
        LIST_PUSH(reading->evidence->arena, clues.choice.arguments, text);
    }
    return exec && !reading->trace.stray &&
           take_named(reading, cluster_named(reading->evidence, &clues, reading->trace.role),
                      trace_of(reading, exec).where, "its provider asks for a token for it");
}

static const char *tidy(const char *path)
{
    while (text_starts(path, "./"))
        path += 2;
    return path;
}

/* A path may be written out that the project also makes a file at. */
static bool read_written_file(struct reading *reading, const char *path)
{
    struct evidence *evidence = reading->evidence;
    const char *filename = "filename";
    struct trace trace = {.role = reading->trace.role};

    EACH (node, evidence->graph->nodes) {
        const string_list *arguments = &ties_of(evidence, *node)->traits->passes_on;
        const char *own =
            arguments->count ? value_public(evidence->graph, *node, &(string_list){&filename, 1, 1})
                             : NULL;

        if (!own || !text_is(tidy(own), tidy(path)))
            continue;
        EACH (argument, *arguments)
            trace_follow(evidence,
                         reading->project->resource_argument(reading->project, *node, *argument),
                         &trace);
    }
    trace.groups.count = 0;
    trace_limit(&trace, GRADE_INFERRED);
    return take(reading, trace, "kubeconfig");
}

static void read_kubeconfig(struct reading *reading)
{
    const struct surroundings *around = &reading->evidence->index->around;
    const struct answer *file = first_set(reading, "file"),
                        *context = first_set(reading, "context");
    const struct answer *cluster = first_set(reading, "cluster");
    struct trace path = trace_of(reading, file), name = trace_of(reading, context);
    string_list paths = file ? file->texts : (string_list){0};
    const char *problem = NULL;

    reading->trace.broken = path.broken ? path.broken : name.broken;
    reading->trace.assumed |= name.assumed || (!context && path.assumed);
    /* A cluster that is named overrides the context's, and a context the file's current one. */
    if (!cluster && take(reading, name, "context"))
        return;
    if (!cluster && !context &&
        (take(reading, path, "kubeconfig") ||
         (file && file->text && read_written_file(reading, file->text))))
        return;
    if (file && file->text)
        LIST_PUSH(reading->evidence->arena, paths, file->text);

    const json_t *config =
        !file || paths.count ? around->kubeconfig(around->context, &paths, &problem) : NULL;
    struct clues clues = clues_of(kubeconfig_choose(reading->evidence->arena, config, name.server,
                                                    cluster ? cluster->text : NULL));
    clues.outputs = name.outputs;
    clues.choice.context_name = cluster ? NULL : clues.choice.context_name;
    reading->trace.is_ambient = !context;
    reading->placement->context = name.server;
    reading->trace.is_set = true;
    reading->trace.where = text_or(name.where, path.where);
    reading->trace.stray = path.stray;
    if ((context && !name.server) || (cluster && !cluster->text))
        return;
    reading->trace.server = clues.server;
    reading->is_foreign =
        is_foreign_authority(reading->evidence, clues.authority, reading->trace.role);

    struct named named = cluster_named(reading->evidence, &clues, reading->trace.role);
    if ((reading->trace.is_ambient || problem) && named.grade > GRADE_PROBABLE)
        named.grade = GRADE_PROBABLE;
    if (!reading->trace.is_ambient || (named.parent && named.parent->entries.count))
        take_named(reading, named, text_or(reading->trace.where, "no kubeconfig is named"),
                   context ? "its provider's context leads to it"
                           : "its provider takes the current context, which leads to it now");
}

/* Whether any argument but the address comes from the stray resource, or from a fit parent. */
static bool has_credentials_from(const struct reading *reading, const struct origin *stray)
{
    string_list paths =
        reading->project->provider_arguments(reading->project, reading->placement->provider);
    string_list addresses = arguments_for(reading, "address");

    EACH (path, paths) {
        const struct answer *answer = ask(reading, *path);
        bool is_outer = false;

        EACH (address, addresses)
            is_outer |= text_starts(*address, *path) && strchr(".", (*address)[strlen(*path)]);
        if (is_outer || (stray && (strstr(*path, "port") || strstr(*path, "name"))))
            continue;
        if (!stray && trace_of(reading, answer).parents.members.count)
            return true;
        EACH (origin, answer->origins)
            if (stray && origin->nodes.count == 1 &&
                origin->nodes.items[0] == stray->nodes.items[0])
                return true;
    }
    return false;
}

/* A front gives an address only. What gives the credentials too is the service itself. */
static bool read_unknown_type(struct reading *reading)
{
    const struct origin *stray = reading->trace.stray;

    if (!stray || stray->data || stray->nodes.count != 1 || reading->trace.rivalled)
        return false;

    struct node *node = stray->nodes.items[0];
    const struct parent *self = ties_of(reading->evidence, node)->self;
    if ((self && self->kind && !self->kind->general) || !has_credentials_from(reading, stray))
        return false;
    reading->trace.most = GRADE_PROBABLE;
    set_add(reading->evidence->arena, &reading->trace.parents,
            parent_of_node(reading->evidence, node));
    LIST_PUSH(reading->evidence->arena, reading->trace.groups, node->group);
    return take(reading, reading->trace, "address and credentials");
}

static bool read_literal(struct reading *reading)
{
    struct evidence *evidence = reading->evidence;
    const char *server = reading->trace.server;
    const char *host = server ? address_host(evidence->arena, server) : NULL;
    const struct parent_set *owners = parents_at(evidence, host, reading->trace.role);

    return owners->members.count == 1 && !url_is_loopback(host) &&
           take_named(reading,
                      (struct named){owners->members.items[0],
                                     is_host_name(host) ? GRADE_INFERRED : GRADE_PROBABLE},
                      reading->trace.where, "its provider leads to its address");
}

static bool is_beyond_doubt(const struct trace *trace)
{
    return trace->parents.members.count && trace->most == GRADE_PROVED && !trace->caveat &&
           !trace->rivalled && !trace->assumed && !trace->broken;
}

static void read_block(struct reading *reading)
{
    const struct pairing *pairing = reading->placement->pairing;
    const struct provider *provider = reading->placement->provider;
    struct trace authority = trace_of(reading, first_set(reading, "authority"));

    reading->trace = trace_of(reading, first_set(reading, "address"));
    /* Only the root module's default provider can do without a block. */
    reading->is_undeclared =
        strchr(provider->brief, '.') && ask(reading, "alias")->presence == PRESENCE_NO_BLOCK;
    if (reading->is_undeclared)
        return;
    if (take(reading, reading->trace, "address")) {
        EACH (parent, authority.parents.members)
            set_add(reading->evidence->arena, &reading->trace.parents, *parent);
        /* Whatever became of the address, no other server has that authority's certificate. */
        if (is_beyond_doubt(&authority))
            reading->trace.caveat = NULL;
        return;
    }
    /* Through a tunnel or a front, only the certificate tells which cluster answers. */
    if (take(reading, authority, "certificate authority") || read_unknown_type(reading) ||
        !pairing || read_literal(reading))
        return;
    if (pairing->kubeconfig && !read_exec(reading) && !reading->trace.is_set)
        read_kubeconfig(reading);
}

static const struct record *record_of(struct reading *reading, struct record record)
{
    record.source = SOURCE_PROJECT;
    return placement_record(reading->evidence, reading->placement, record);
}

static struct parent_set *lasting(struct evidence *evidence, const struct parent_set *set)
{
    struct parent_set *copy = set_new(evidence->arena);

    copy->members = set->members;
    return copy;
}

/* The files name no parent, and so speak only against what the state's edges suggest. */
static struct record elsewhere(struct reading *reading)
{
    struct evidence *evidence = reading->evidence;
    struct trace *trace = &reading->trace;
    const char *where = text_or(trace->where, "its block names no server");
    const char *host = trace->server ? address_host(evidence->arena, trace->server) : NULL;
    struct record record = {.claim = CLAIM_LIVES_ELSEWHERE};
    const char *what = "is configured from something that the files do not show";

    if (trace->broken)
        return (struct record){.claim = CLAIM_UNREADABLE,
                               .reason = trace_report_broken(evidence, trace->broken)};
    if (reading->is_undeclared)
        return (struct record){.claim = CLAIM_UNREADABLE,
                               .reason = "its provider's block is no longer in the files"};
    if (reading->trace.is_ambient) {
        what = "takes whichever context is current";
        record.claim = host ? CLAIM_LIVES_ELSEWHERE : CLAIM_UNREADABLE;
    } else if (trace->stray) {
        what = arena_printf(evidence->arena, "is configured from %s, which may be only a front",
                            trace->stray->group);
    } else if (trace->is_lost) {
        what = "is configured from a resource that is not in the state";
    } else if (host) {
        what =
            trace->outputs.count ? "is configured from another state" : "leads to another server";
        /* A name of the user's own, or a tunnel, may lead to the parent after all. */
        if ((!url_is_loopback(host) || reading->is_foreign) && !trace->rivalled &&
            !has_credentials_from(reading, NULL))
            record.grade = GRADE_PROVED;
    }
    record.reason = arena_printf(evidence->arena, "its provider %s (%s)", what, where);
    return record;
}

/* Returns what holds whatever a resource's own edges say. */
static record_list without_parent(struct reading *reading)
{
    struct evidence *evidence = reading->evidence;
    struct placement *placement = reading->placement;
    struct trace *trace = &reading->trace;
    const char *host = trace->server ? address_host(evidence->arena, trace->server) : NULL;
    record_list records = {0};

    if (trace->others.members.count) {
        const char *reason = arena_printf(
            evidence->arena,
            "its provider's address comes from it (%s), which does not show where its data is kept",
            trace->where);
        const struct record *home =
            record_of(reading, (struct record){.parents = lasting(evidence, &trace->others),
                                               .reason = reason,
                                               .optional = true});

        LIST_PUSH(evidence->arena, records, home);
        LIST_PUSH(evidence->arena, records, doubt_copies(evidence, home));
        LIST_PUSH(evidence->arena, records,
                  record_of(reading, placed_apart(evidence, home, trace)));
    } else if (placement->pairing &&
               (trace->broken || reading->trace.is_ambient || reading->is_foreign ||
                (host && !url_is_loopback(host)) || (trace->is_set && !host) ||
                !has_credentials_from(reading, NULL))) {
        const struct record *doubt = record_of(reading, elsewhere(reading));

        LIST_PUSH(evidence->arena, records, doubt);
        reading->unlinked = doubt->reason;
    }
    return records;
}

static record_list with_parent(struct reading *reading, enum grade grade)
{
    struct evidence *evidence = reading->evidence;
    struct trace *trace = &reading->trace;
    struct parent_set *parents = lasting(evidence, &trace->parents);
    struct record record = {.grade = grade, .parents = parents, .reason = reading->how};
    record_list records = {0};

    record.cites = trace->groups;
    /* A stack that passed while this was unlinked must not fail for want of more credentials. */
    record.optional = grade < GRADE_PROVED || !parents->members.items[0]->entries.count;
    if (grade < trace->most)
        record.reason =
            arena_printf(evidence->arena, "%s, but %s", reading->how, trace_weakness(trace, grade));

    const struct record *home = record_of(reading, record);
    LIST_PUSH(evidence->arena, records, home);
    LIST_PUSH(evidence->arena, records, doubt_copies(evidence, home));
    LIST_PUSH(evidence->arena, records, record_of(reading, placed_apart(evidence, home, trace)));
    if (grade < GRADE_INFERRED && home->parents->members.items[0]->kind) {
        /* The state's own inference knows less than the files, and may claim no more. */
        record.claim = grade == GRADE_PROBABLE ? CLAIM_UNREADABLE : CLAIM_LIVES_ELSEWHERE;
        record.parents = home->parents;
        LIST_PUSH(evidence->arena, records, record_of(reading, record));
    }
    if (trace->broken)
        trace_report_broken(evidence, trace->broken);
    if (record_is_firm(home))
        reading->placement->filed = home;
    return records;
}

/* A provider's references leave an edge on all that is applied through it, not just on some. */
static void weigh_edges(struct reading *reading)
{
    struct trace *trace = &reading->trace;

    EACH (user, reading->placement->provider->users)
        if (!(*user)->data && !(*user)->superseded && trace->groups.count && !trace->caveat &&
            !trace_is_borne_out(reading->evidence, trace, *user))
            trace->caveat = "not all of that provider's resources bear that out, and the files "
                            "may be newer";
}

static void read_provider(struct evidence *evidence, struct placement *placement)
{
    struct reading reading = {evidence, evidence->index->around.project, placement};
    record_list by_grade[GRADE_PROVED + 1] = {0};
    bool is_read = false;

    EACH (user, placement->provider->users) {
        if ((*user)->data)
            continue;
        if (!is_read) {
            read_block(&reading);
            if (!reading.trace.parents.members.count)
                by_grade[0] = without_parent(&reading);
            else
                weigh_edges(&reading);
            is_read = true;
        }

        enum grade grade = GRADE_POSSIBLE;
        if (reading.trace.parents.members.count) {
            grade = trace_grade(evidence, &reading.trace, *user);
            if (!by_grade[grade].count)
                by_grade[grade] = with_parent(&reading, grade);
        }
        EACH (record, by_grade[grade])
            evidence_add(evidence, *user, *record);
        if (reading.unlinked)
            ties_of(evidence, *user)->unlinked = reading.unlinked;
    }
}

void source_project_providers(struct evidence *evidence)
{
    EACH (provider, evidence->graph->providers)
        if (!text_among(&evidence->catalog->unhosted, (*provider)->package))
            read_provider(evidence, &evidence->index->placements[(*provider)->index]);
}
