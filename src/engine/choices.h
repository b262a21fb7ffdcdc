/* The user's links, assumptions and exclusions, from the options and from statefix.yaml. */
#ifndef STATEFIX_ENGINE_CHOICES_H
#define STATEFIX_ENGINE_CHOICES_H

#include "engine/state.h"

/*
 * Adds them to the evidence of each state that has not failed, and fails those that they do not
 * fit. The function itself fails only for an option that fits none of several states.
 */
int choices_apply(const struct options *options, const state_list *states, struct error *err);

/* Fails if an exclusion that matches nothing nearly matches something that the plan removes. */
int choices_check_exclusions(const struct state *state, struct error *err);

#endif
