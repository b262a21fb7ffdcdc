/* Live things that a vanished parent left behind, and what is to become of each. */
#ifndef STATEFIX_MODEL_LEFTOVER_H
#define STATEFIX_MODEL_LEFTOVER_H

#include "model/parent.h"

enum fate {
    FATE_KEEP,
    FATE_UNDECIDED,
    FATE_DELETE,
};

enum deed {
    DEED_DELETE,
    DEED_CLEAR_FINALIZERS,
    DEED_AWAIT, /* it is being deleted already, and finishes once what holds it is gone */
};

/* The order of deletion. Everything is looked at again before each stage. */
enum stage {
    STAGE_HOOKS, /* first, since a dead one rejects the requests that follow */
    STAGE_BALANCERS,
    STAGE_TARGET_GROUPS,
    STAGE_FIREWALL,
    STAGE_OBJECTS,
    STAGE_FINALIZERS,
    STAGE_DEFINITIONS,
    STAGE_NAMESPACES,
    STAGE_COUNT,
};

enum result {
    RESULT_NONE,
    RESULT_DONE,
    RESULT_MOOT,    /* looked at again, it was gone or no leftover */
    RESULT_SKIPPED, /* looked at again, it was in doubt; or something before it failed */
    RESULT_PENDING, /* its deletion was accepted, and has not finished */
    RESULT_FAILED,
};

/* One cluster, or what one cluster made in a cloud account. Any of the texts may be NULL. */
struct area {
    const char *kind;
    const char *id; /* the same only for the very same area */
    const char *label;
    const char *account, *region, *cluster, *context, *server;
    enum verdict verdict; /* on the cluster */
    const char *evidence;
    const char *problem; /* why it could not be checked in full */
    bool isolated;       /* the rules have allowed for that problem; else nothing here is deleted */
    bool optional;       /* that problem does not fail the run */
};

typedef LIST(struct leftover *) leftover_list;

struct leftover {
    struct area *area;
    const char *name; /* what --include and --exclude take */
    const char *id;   /* tells it from a later one of that name */
    const char *kind;
    const char *owner;     /* what it was made for, or NULL */
    const char *caused_by; /* the state entry of that owner, or NULL */
    const char *reason;
    const char *settle_with; /* the flags that would have it deleted, or NULL */
    enum fate fate;
    enum deed deed;
    enum stage stage;
    size_t rank;         /* within the stage */
    bool hunch;          /* a healthy cluster has such things too */
    bool unused;         /* so that a whole command with `settle_with` may be offered */
    leftover_list needs; /* what must be gone first */

    const struct sweeper *sweeper;
    void *details; /* the sweeper's own */
    enum result result;
    const char *remark; /* on the result, or NULL */
};

/* How long to wait for something that is on its way out, and whom to tell. */
struct patience {
    int64_t limit;
    void (*waiting)(const struct leftover *leftover, const char *why);
};

struct sweeper {
    /* Appends to the array all that the deletion would take along. */
    int (*describe)(const struct leftover *leftover, bool with_secrets, json_t *descriptions,
                    struct error *err);
    int (*remove)(struct leftover *leftover, const struct patience *patience, struct error *err);
    /* Fails if it is still there at the deadline, in instant_ticks(). May be NULL. */
    int (*await)(struct leftover *leftover, const struct patience *patience, int64_t deadline,
                 struct error *err);
};

struct findings {
    struct arena *arena;
    LIST(struct area *) areas;
    leftover_list leftovers;
    string_list notices;
};

struct area *findings_add_area(struct findings *findings, struct area area);
struct leftover *findings_add(struct findings *findings, struct leftover leftover);

/* Holds back whatever is in an area with a problem or needs something that stays, and sorts. */
void findings_settle(struct findings *findings);

/* The same object in the same area, to which the same would be done; or NULL. */
struct leftover *findings_match(const struct findings *findings, const char *area, const char *name,
                                const char *id, enum deed deed);

/* Lowers its fate, never raises it, and adds why to its reason. */
void leftover_hold(struct arena *arena, struct leftover *leftover, enum fate fate,
                   const char *settle_with, const char *format, ...) PRINTF_LIKE(5, 6);

static inline bool leftover_goes(const struct leftover *leftover)
{
    return leftover && leftover->fate == FATE_DELETE;
}

struct leftover_totals {
    size_t to_delete, undecided, kept, deleted, failed;
    size_t remaining; /* of those to delete */
    size_t unchecked, critical_unchecked;
};

struct leftover_totals findings_totals(const struct findings *findings);

const char *fate_name(enum fate fate);
const char *deed_name(enum deed deed);
const char *result_name(enum result result); /* NULL for none */

#endif
