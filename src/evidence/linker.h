/* What the link rules share. Private to src/core. */
#ifndef STATEFIX_EVIDENCE_LINKER_H
#define STATEFIX_EVIDENCE_LINKER_H

#include "evidence/link.h"

#define ROLE_HOST "host"
/* Stands for every role in set_with_role(). */
#define ROLE_ANY "*"

typedef LIST(struct parent_set *) set_list;

struct group_notes {
    struct parent_set parents; /* those that an edge to the group reaches */
    LIST(struct role_set {
        const char *role;
        struct parent_set *set;
    }) by_role;
    size_t stamp;
    const struct parent *explained_for; /* link_infer.c's memo */
    bool explains;
};

/* Where a provider connects, worked out once for all that it manages. */
struct placement {
    bool known;
    const struct pairing *pairing;
    const char *host; /* that its settings lead to, if they can be read; may be a secret */
    link_list links;
    const char *unlinked;
    struct basis remembered; /* of the links that older states add */
};

struct linker {
    struct group_notes *groups;   /* by group index */
    struct placement *placements; /* by provider index */
    struct map by_address;        /* struct parent_set, by lower-case address or id */
    struct map by_field;          /* struct parent_set, by kind, field and value */
    struct map by_path;           /* struct parent_set, by lower-case locator, of those that nest */
    struct map borrowed;          /* struct fields, by kind and provider */
    struct map by_module;         /* struct parent_set, by group and module instance */
    struct map ssh_hosts;         /* the first parent with each ssh:// name */
    size_t stamp;
    bool keep_ssh_names; /* the user may name a cloud parent's address as ssh:// */
};

static inline struct ties *ties_of(const struct evidence *evidence, const struct node *node)
{
    return &evidence->ties[node->index];
}

/* parents.c */
void parents_find(struct evidence *evidence, const string_list *assumed);
struct parent *parent_add(struct evidence *evidence, const char *key, const char *label);
struct parent *parent_of_node(struct evidence *evidence, struct node *node);
struct parent *parent_adopt(struct evidence *evidence, const struct parent *foreign,
                            const char *key);
const char *parent_key(struct arena *arena, const struct kind *kind, const struct fields *fields);
struct parent_set *parents_at(const struct evidence *evidence, const char *address);
/* The host part of an address or URL, in lower case. */
const char *address_host(struct arena *arena, const char *address);

/* siblings.c: what a provider's other resources tell of a parent's scope. */
void siblings_lend(struct evidence *evidence, const struct node *node, const struct kind *kind,
                   struct fields *fields);
/* Call once every provider is placed. */
void siblings_gather(struct evidence *evidence);
/* For a parent that another state adopts. NULL in, NULL out. */
struct siblings *siblings_copy(struct arena *arena, struct siblings *siblings);

/* sources.c: the parents that a node's edges reach. */
struct parent_set *set_new(struct arena *arena);
void set_add(struct arena *arena, struct parent_set *set, struct parent *parent);
void set_index_add(struct arena *arena, struct map *index, const char *key, struct parent *parent);
bool parent_has_role(const struct parent *parent, const char *role);
struct parent_set *set_with_role(struct evidence *evidence, const struct group *group,
                                 const char *role);

/*
 * Takes the node's edges for the given inputs (all but EDGE_OWNER if `inputs` is NULL) and returns
 * the non-empty sets of parents with that role that they reach. Until the next call,
 * is_source() tells whether a parent is among them.
 */
set_list sources_of(struct evidence *evidence, const struct node *node, const string_list *inputs,
                    const char *role);
void sources_mark(struct evidence *evidence, const struct node *node, const string_list *inputs);
bool is_source(const struct evidence *evidence, const struct parent *parent);
bool edge_is_for(const struct edge *edge, const string_list *inputs);
/* The members of a set (which may be NULL) that are sources. */
struct parent_set *sources_within(struct evidence *evidence, const struct parent_set *set);
/* The one parent that all the sets consist of, or NULL. */
struct parent *sources_sole(const set_list *sets);

/* link.c */
void link_add(struct evidence *evidence, link_list *links, struct link link);
void link_add_doubts(struct evidence *evidence, link_list *links, const set_list *sets,
                     struct link link);

/* The rules, a file each. */
struct parent_set *attribute_parents(struct evidence *evidence, const struct node *node,
                                     const struct containment *containment, bool *scoped);
void link_by_attribute(struct evidence *evidence, const struct node *node);
void link_by_connection(struct evidence *evidence, const struct node *node);
void link_provisioner(struct evidence *evidence, const struct node *node);
void link_by_provider(struct evidence *evidence, const struct node *node);
/* Whether a resource that goes through the pairing's provider is known to be kept elsewhere. */
bool outlives_host(const struct evidence *evidence, const struct node *node,
                   const struct pairing *pairing);
/* Fills in where the provider connects. */
void provider_locate(struct evidence *evidence, const struct provider *provider,
                     struct siblings *siblings);
void link_infer_provider(struct evidence *evidence, const struct provider *provider,
                         struct placement *placement);

/* "ssh://Host:22/" as "ssh://host"; NULL if the text is no such name. */
const char *ssh_name_normalise(struct arena *arena, const char *text);

#endif
