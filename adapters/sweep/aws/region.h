/* What Kubernetes's controllers leave in an AWS account: balancers and what goes with them. */
#ifndef STATEFIX_ADAPTERS_SWEEP_AWS_REGION_H
#define STATEFIX_ADAPTERS_SWEEP_AWS_REGION_H

#include "adapters/probe/aws/aws.h"
#include "adapters/sweep/kubernetes/cluster.h"

extern const struct aws_service sweep_elbv2, sweep_elb, sweep_ec2, sweep_eks;

enum piece_type {
    PIECE_BALANCER,
    PIECE_CLASSIC,
    PIECE_TARGET_GROUP,
    PIECE_SECURITY_GROUP,
};

enum owner_kind {
    OWNER_CLUSTER, /* the backend group that a cluster's balancers share */
    OWNER_INGRESS,
    OWNER_GROUP,
    OWNER_SERVICE,
    OWNER_GATEWAY,
};

/* What its tags say of who made it. They hold names, and so prove nothing by themselves. */
struct mark {
    const char *cluster; /* NULL: it is not a controller's */
    enum owner_kind kind;
    const char *stack; /* "namespace/name", or a group's name */
    const char *part;  /* which part of the stack, or NULL */
    bool eks_only;     /* nothing but EKS itself writes these tags */
    bool builtin;      /* its controller is in the control plane, and lives as long as that */
    bool shared;       /* another cluster's tag is on it too */
};

struct piece {
    struct region *region;
    enum piece_type type;
    const char *id; /* the ARN, a classic balancer's name, or the group's id */
    const char *name, *vpc, *host;
    int64_t created;
    const struct xml *xml;
    json_t *tags;
    string_list links; /* a balancer's security groups; a target group's balancers */
    struct mark mark;
    struct site *site;
    struct leftover *leftover;

    /* Asked only of what is to go. */
    bool protected;
    size_t healthy;
    const char *interface; /* one that has the group, and is not a balancer's */
};

typedef LIST(struct piece *) piece_list;

/* One cluster name in one VPC. Names repeat across VPCs. */
struct site {
    struct region *region;
    const char *name, *vpc;
    struct area *area;
    const struct eks_cluster *eks;
    struct cluster *cluster; /* proved to be this one; or NULL */
    const char *entry;       /* in a state, or NULL */
    const char *settle_with; /* for an unknown verdict */
    bool hunch;              /* it may well be someone else's cluster of that name */
    piece_list pieces;
};

struct eks_cluster {
    const char *name;
    const char *problem; /* why EKS gave no answer */
    bool exists;
    bool asked_for; /* by name or by a state, and not only found in tags or a kubeconfig */
    const char *status, *vpc, *endpoint, *authority;
    int64_t created;
};

struct region {
    struct survey *survey;
    struct arena *arena;
    struct aws_scope scope;
    const char *account;
    const char *problem; /* why it is not known in full */
    bool raced;          /* that problem is something that vanished between two requests */
    bool every_cluster;
    LIST(struct eks_cluster *) clusters;
    piece_list pieces;
    struct map by_id;
    LIST(struct site *) sites;
};

/* sites.c: what survey.c calls. `chosen` may be NULL. */
int regions_open(struct survey *survey, const struct kube_context *chosen, struct error *err);
bool regions_lead_to(const struct survey *survey, const struct kube_context *context);
bool regions_all_gone(const struct survey *survey);
int regions_judge(struct survey *survey, struct error *err);

/* targets.c: adds the regions and cluster names that the request is about. */
int targets_gather(struct survey *survey, const struct kube_context *chosen, struct error *err);
struct eks_cluster *region_cluster(struct region *region, const char *name, bool add);

/* inventory.c. Failures become the region's problem. */
void region_take_stock(struct region *region);
void region_ask_eks(struct region *region);
/* Health, deletion protection and interfaces of the pieces that have a leftover. */
void region_inspect(struct region *region);

/* tags.c */
struct mark piece_read_mark(const struct piece *piece);

/* owners.c: the Ingresses and Services of a cluster. */
enum owner_state {
    OWNER_LIVE,
    OWNER_STUCK, /* all that is left of it is being deleted */
    OWNER_GONE,
};

/* Lists them, once. Returns why it could not, or NULL. */
const char *owners_load(struct cluster *cluster);
/* An object that shows the site to be this cluster's; or NULL. */
const struct object *owners_witness(struct cluster *cluster, const struct site *site);
/* For OWNER_STUCK, *stuck is one such object. */
enum owner_state owners_state(const struct piece *piece, const struct object **stuck);
/* What shows that the load balancer controller is running, or NULL. */
const char *owners_controller(const struct cluster *cluster);
/* Something live that uses the piece, whatever its tags say; or NULL. */
const struct object *owners_user(const struct piece *piece);
void owners_judge_finalizers(struct site *site);

/* judge.c */
void region_judge(struct region *region);

/* remove.c */
struct rule_removal {
    const struct piece *holder, *source;
    const struct xml *permission, *pair;
    bool egress;
};

extern const struct sweeper piece_sweeper, rule_sweeper;

#endif
