/* Things that other things live in, and what has become of them. */
#ifndef STATEFIX_MODEL_PARENT_H
#define STATEFIX_MODEL_PARENT_H

#include "model/probe_request.h"

enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_PRESENT,
    VERDICT_GONE,
    VERDICT_REPLACED,
};

/* Records that rest on the same evidence: one live resource refutes them all. */
struct cohort {
    const char *refutation; /* NULL until one is found alive */
};

/* The parents that a record may mean. Sets are shared, so that N things on N hosts cost 2N. */
struct parent_set {
    LIST(struct parent *) members;

    /* plan.c's working notes */
    LIST(struct holder {
        struct node *node;
        const struct record *record;
    }) holders;
    struct parent *vanished;
    bool cited;
};

struct parent {
    const struct kind *kind; /* NULL when the catalog does not know it */
    const char *key;         /* the same for the same object in any state; never shown */
    const char *label;       /* for people */
    const char *selector;    /* what --assume-gone and --link take for it */
    struct fields fields;
    int64_t created;  /* by the service's clock, or 0 */
    int64_t recorded; /* when the tool made its entry, or 0 */
    int64_t touched;  /* when the tool last wrote its entry, or 0 */
    node_list entries;
    struct siblings *siblings;       /* for a kind whose scope the state does not record; or NULL */
    const char *remembered_from;     /* the older state that it is known from, or NULL */
    const struct ssh_route *route;   /* for a host known only by its address */
    struct parent *same_address_as;  /* the cloud parent that has that address now, or NULL */
    const struct provider *provider; /* when it stands for wherever a provider connects */
    const json_t *provider_settings; /* see probe_request.h; or NULL */
    const json_t *check;             /* the user's way of checking it, or NULL */
    string_list addresses;           /* lower case; may be secrets */
    LIST(struct group *) groups;     /* an edge to one of these is an edge to it */
    const char *engine;              /* of a database server, in lower case; or NULL */
    int port;                        /* on which SSH reaches it: see evidence/doubts.c */
    struct parent_set alone;
    const struct parent_set *last_set; /* set_union()'s memo */
    struct cohort contents;            /* of the resources that name it as their container */
    bool assumed;
    bool vague; /* named by the user, and of a kind too general to say what it can host */
    const struct probe_request *provider_request; /* what its own provider was asked, or NULL */
    bool askable;                                 /* that was not asked, and could be */

    /* Set by plan.c and verdict.c. */
    LIST(struct parent_set *) sets;
    size_t holds;
    size_t at_stake, provisioned; /* the records that make it critical, and those that are
                                     provisioners in the files */
    bool wanted;                  /* is to be probed */
    bool critical;                /* not knowing its verdict fails the run */
    bool hosting;                 /* something that is not excluded connects to it */
    bool inner;      /* needs no verdict of its own: it is as well checked as what it lives in */
    bool blocked;    /* something in it is undecided */
    bool inherited;  /* is gone only in that it lived in something that is */
    bool supposed;   /* is gone on the user's word, about it or about what it lived in */
    bool obstructed; /* its check was due, and something other than its being gone stopped it */
    enum verdict verdict;
    const char *evidence;
    int64_t replaced_at;
    bool witnessed; /* is gone on its own provider's word */
    bool presumed;  /* is replaced only by the tool's clock, which may have been wrong */
};

struct verdict_rules {
    bool offline, force;
    int64_t now, min_age;
};

/* Whether any probe or configured check could say something about it. */
bool parent_checkable(const struct parent *parent);

/*
 * Sets the verdict and its evidence from the result in the queue. If there is none yet, adds the
 * request and leaves the verdict unknown. Fails if an assumption is contradicted.
 */
int parent_judge(struct arena *arena, struct parent *parent, struct probe_queue *queue,
                 const struct verdict_rules *rules, struct error *err);

/* Whether it is unknown only for want of a probe, which is as true of a healthy stack. */
static inline bool parent_lacks_probe(const struct parent *parent)
{
    return parent->verdict == VERDICT_UNKNOWN && parent->entries.count && !parent->critical &&
           !parent->provider_request && !parent_checkable(parent);
}

static inline bool parent_found_by_provider(const struct parent *parent)
{
    return parent->provider_request && parent->provider_request->result == PROBE_PRESENT;
}

static inline bool parent_only_vetoes(const struct parent *parent)
{
    return parent->kind && parent->kind->own_check == OWN_CHECK_VETOES && !parent->check;
}

/* Something that was checked only in case it is alive is no finding, whatever became of it. */
static inline bool parent_vanished(const struct parent *parent)
{
    return (parent->verdict == VERDICT_GONE || parent->verdict == VERDICT_REPLACED) &&
           (parent->holds || parent->assumed || !parent_only_vetoes(parent));
}

/* Whether an edge to the group is an edge to the parent. */
bool group_leads_to(const struct parent *parent, const struct group *group);

const char *parent_noun(const struct parent *parent);
const char *verdict_name(enum verdict verdict);

#endif
