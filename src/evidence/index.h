/* What the sources of evidence share. Private to src/evidence. */
#ifndef STATEFIX_EVIDENCE_INDEX_H
#define STATEFIX_EVIDENCE_INDEX_H

#include "model/surroundings.h"

#define ROLE_HOST "host"
#define ROLE_CLUSTER "kubernetes"
#define ROLE_ANY "*"
#define ROLE_UNKNOWN "?"     /* only a resource that the user calls a parent has it */
#define ROLE_CONCEIVABLE "+" /* any role, or none that the catalog could know of */
#define SSH_PORT 22

/* What has edges to more parents than this hardly tells of any one. */
#define MAX_CANDIDATES 8

typedef LIST(struct parent_set *) set_list;

struct group_notes {
    struct role_set {
        const char *role; /* NULL in the first, which has all that an edge to the group reaches */
        struct parent_set set;
        struct role_set *next;
    } * parents;
    uint32_t stamp;
    uint32_t pass, tally; /* inference.c's memo */
};

/* Where a provider connects, worked out once for all that it manages. */
struct placement {
    const struct provider *provider;
    const struct pairing *pairing;
    const char *host; /* that its settings lead to, if they can be read; may be a secret */
    int port;         /* there, if it connects by SSH; or 0 */
    record_list records;
    const char *unlinked;
    const struct record *filed; /* where the project's files firmly put it, or NULL */
    const char *context;        /* the kubeconfig's context that they name, or NULL */
    struct cohort cohort, remembered;
};

struct index {
    struct surroundings around;
    struct group_notes *groups;   /* by group index */
    struct placement *placements; /* by provider index */
    struct ssh_route **routes;    /* by node index, if any node has a connection */
    struct map by_address;        /* struct parent_set, by lower-case address or id */
    struct map by_field;          /* struct parent_set, by kind, field and value */
    struct map by_path;           /* struct parent_set, by lower-case locator, of those that nest */
    struct map by_module;         /* struct parent_set, by group and module instance */
    struct map by_replication;    /* replicas.c's own */
    struct map unknown_by_id;     /* struct parent_set, of those with ROLE_UNKNOWN */
    struct map attachments;       /* the entry that gives a parent each movable address */
    struct map borrowed;          /* struct fields, by kind and provider */
    struct map ssh_hosts;         /* the first parent with each ssh:// name */
    struct parent_set hosts, none;
    uint32_t stamp, pass;
    bool any_unknown;    /* some parent has ROLE_UNKNOWN */
    bool keep_ssh_names; /* the user may name a cloud parent's address as ssh:// */
};

/* parents.c */
void parents_find(struct evidence *evidence, const string_list *assumed);
struct parent *parent_add(struct evidence *evidence, const char *key, const char *label);
struct parent *parent_of_node(struct evidence *evidence, struct node *node);
struct parent *parent_adopt(struct evidence *evidence, const struct parent *foreign,
                            const char *key);
/* One that the state does not hold, from its ARN or the like; NULL if no kind's patterns fit. */
struct parent *parent_outside(struct evidence *evidence, const char *locator);
struct parent *parent_with_fields(struct evidence *evidence, const struct kind *kind,
                                  const struct fields *fields);
/* Those with the role that have this address (which may be NULL). The set may be shared. */
struct parent_set *parents_at(struct evidence *evidence, const char *address, const char *role);
const char *address_host(struct arena *arena, const char *address);

/* replicas.c */
void replicas_find(struct evidence *evidence);
/* Whether the server has copies. If so, sets `cites` and, if it knows them all, `instead`. */
bool replicas_of(struct evidence *evidence, const struct parent *server, struct record *doubt);

/* unknown_parent.c */
void unknown_parent_note(struct evidence *evidence, struct parent *parent);

/* siblings.c: what a provider's other resources tell of a parent's scope. */
void siblings_lend(struct evidence *evidence, const struct node *node, const struct kind *kind,
                   struct fields *fields);
/* Call once every provider is placed. */
void siblings_gather(struct evidence *evidence);
/* For a parent that another state adopts. NULL in, NULL out. */
struct siblings *siblings_copy(struct arena *arena, struct siblings *siblings);

/* edges.c: sets of parents, and those that a node's edges reach. */
struct parent_set *set_new(struct arena *arena);
void set_add(struct arena *arena, struct parent_set *set, struct parent *parent);
void set_index_add(struct arena *arena, struct map *index, const char *key, struct parent *parent);
struct parent_set *set_union(struct arena *arena, const set_list *sets);
/* The one parent that all the sets consist of, or NULL. */
struct parent *sets_sole(const set_list *sets);
bool parent_has_role(const struct parent *parent, const char *role);
struct parent_set *set_with_role(struct evidence *evidence, const struct group *group,
                                 const char *role);

/*
 * Takes the node's edges for the given inputs (all but EDGE_OWNER if `inputs` is NULL) and returns
 * the non-empty sets of parents with that role that they reach. Until the next call of it or of
 * edges_mark(), is_reached() and group_is_reached() answer for those edges.
 */
set_list edges_reach(struct evidence *evidence, const struct node *node, const string_list *inputs,
                     const char *role);
void edges_mark(struct evidence *evidence, const struct node *node, const string_list *inputs);
bool edge_is_for(const struct edge *edge, const string_list *inputs);
bool group_is_reached(const struct evidence *evidence, const struct group *group);
bool is_reached(const struct evidence *evidence, const struct parent *parent);
/* The set that it returns may be shared. */
struct parent_set *reached_within(struct evidence *evidence, struct parent_set *set);

/* The sources, and what one lends to another. */
void source_deleted_with(struct evidence *evidence, const struct node *node);
void source_attribute(struct evidence *evidence, const struct node *node);
void source_unknown_parent(struct evidence *evidence, const struct node *node);
void source_connection(struct evidence *evidence, const struct node *node);
void source_provisioner(struct evidence *evidence, const struct node *node);
void source_provider(struct evidence *evidence, const struct node *node);
void source_project_providers(struct evidence *evidence);
void source_project_provisioners(struct evidence *evidence);

/* sign_in.c: gives each parent the settings of the provider that manages it. */
void sign_ins_find(struct evidence *evidence);

/* attribute.c */
struct parent_set *attribute_parents(struct evidence *evidence, const struct node *node,
                                     const struct containment *containment, bool *scoped);
bool names_as_container(struct evidence *evidence, const struct node *node,
                        const struct parent *parent);

/* connection.c */
void connections_read(struct evidence *evidence);
record_list connection_records(struct evidence *evidence, const struct node *node);
/* "ssh://Host:22/" as "ssh://host"; NULL if the text is no such name. */
const char *ssh_name_normalise(struct arena *arena, const char *text);

/* doubts.c: reasons to think that a resource is not where a record puts it. */
void host_note_port(struct parent *host, int port);
/* Each returns a lives_elsewhere record about the parents of `home`, or NULL. */
const struct record *doubt_port(struct evidence *evidence, const struct record *home, int port);
const struct record *doubt_age(struct evidence *evidence, const struct node *node,
                               const struct record *home, const char *address);
const struct record *doubt_copies(struct evidence *evidence, const struct record *home);

/* provider.c */
void placements_find(struct evidence *evidence);
const struct record *placement_record(struct evidence *evidence, struct placement *placement,
                                      struct record record);
/* Adds a record that all of the provider's resources will share, with its doubts. */
void placement_add(struct evidence *evidence, struct placement *placement, struct record record);
/* Those of the set that the pairing's provider can speak to. */
struct parent_set *set_paired(struct evidence *evidence, const struct parent_set *set,
                              const struct pairing *pairing);
/* Whether a resource that goes through the pairing's provider is known to be kept elsewhere. */
bool outlives_host(const struct evidence *evidence, const struct node *node,
                   const struct pairing *pairing);
/* Fills in where the provider connects. */
void provider_locate(struct evidence *evidence, const struct provider *provider,
                     struct siblings *siblings);

/* inference.c */
/* For a provider that nothing else places. */
void infer_from_waiting(struct evidence *evidence, struct placement *placement);
void infer_placement(struct evidence *evidence, struct placement *placement);
/* Whether the node holds the parent's id, address or another value that tells of it. */
bool holds_mark_of(struct evidence *evidence, const struct node *node, const struct parent *parent);
bool text_tells_of(struct evidence *evidence, const char *text, const struct parent *parent);

#endif
