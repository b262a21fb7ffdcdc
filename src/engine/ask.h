/* --ask-provider: which parents are put to their own providers, once the probes have answered. */
#ifndef STATEFIX_ENGINE_ASK_H
#define STATEFIX_ENGINE_ASK_H

#include "engine/state.h"

/*
 * Asks about each parent that the plans want to know more of, and returns whether there was any.
 * Without the option it only marks those about which the report is to suggest it.
 */
bool ask_providers(const state_list *states, struct probe_context *probes);

#endif
