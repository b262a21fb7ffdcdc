/* One run of a native tool that reads some entries afresh, and changes nothing. */
#ifndef STATEFIX_ADAPTERS_PROBE_PROVIDER_REFRESH_H
#define STATEFIX_ADAPTERS_PROBE_PROVIDER_REFRESH_H

#include "adapters/probe/provider/provider.h"

enum read_result {
    READ_NONE, /* the run did not get to it */
    READ_FAILED,
    READ_FOREIGN, /* the tool's state has another object at that address */
    READ_FOUND,
    READ_DELETED,
};

struct reading {
    const struct node *node;
    bool values_wanted;

    enum read_result result;
    bool unchanged;     /* is known to be as the state has it */
    struct span values; /* as they are now; may be missing, and may hold secrets */
    bool due_for_replacement;
};

struct refresh {
    const struct provider_session *session;
    struct arena *scratch; /* holds all that the tool printed */
    LIST(struct reading *) readings;
    struct map by_address;

    const char *name;    /* "terraform plan" */
    const char *failure; /* why the run as a whole fell short, in statefix's own words; or NULL */
};

/* Adds the node to what is to be read, if it is not there yet. */
struct reading *refresh_add(struct refresh *refresh, const struct node *node);

/* Runs the tool, and returns the lines of its output that are JSON objects. */
typedef LIST(struct span) event_list;
event_list refresh_run(struct refresh *refresh, string_list arguments,
                       const char *const *environment);

/* The reading with the address that a JSON string holds, or NULL. */
struct reading *refresh_find(const struct refresh *refresh, struct span address);

/* Marks the reading foreign if the tool has another id for it than the state. */
void refresh_check_id(const struct refresh *refresh, struct reading *reading, struct span id);

/* A top-level value that is no secret, or NULL. */
const char *entry_attribute(struct graph *graph, const struct node *node, const char *name);

/* terraform.c, pulumi.c */
void refresh_terraform(struct refresh *refresh);
void refresh_pulumi(struct refresh *refresh);

#endif
