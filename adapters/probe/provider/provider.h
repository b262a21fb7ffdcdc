/*
 * The probe that asks a parent's own provider, through the project's native tool. It is the only
 * one that runs the user's code, and is used only with --ask-provider.
 */
#ifndef STATEFIX_ADAPTERS_PROBE_PROVIDER_PROVIDER_H
#define STATEFIX_ADAPTERS_PROBE_PROVIDER_PROVIDER_H

#include "adapters/store/stores.h"
#include "model/evidence.h"

/* One state, and the tool that can refresh it. */
struct provider_session {
    struct evidence *evidence;
    const struct store *store;
    struct project_tool project;
    const char *problem;   /* why no tool can, or NULL */
    struct map twinned;    /* the addresses that a superseded entry shares */
    struct map candidates; /* witness.c's memo */
};

struct provider_query {
    struct provider_session *session;
    const struct parent *parent;
    const struct node *entry;
    node_list witnesses;
    bool due_for_replacement; /* part of the answer */
};

struct provider_session *provider_session_open(struct evidence *evidence, const struct store *store,
                                               const struct store_options *options);

/* The entry of the parent about which its provider would be believed, or NULL. */
const struct node *provider_session_entry(const struct provider_session *session,
                                          const struct parent *parent);

/* For the probe queue. The parent must have such an entry. */
struct probe_request *provider_session_request(struct provider_session *session,
                                               const struct parent *parent);

#endif
