/* What an argument takes from a parent. Not every attribute of one says where it is. */
#ifndef STATEFIX_EVIDENCE_TAKEN_H
#define STATEFIX_EVIDENCE_TAKEN_H

#include "model/references.h"

/* Of all that one argument takes, the last in this order counts. */
enum taken {
    TAKEN_NOTHING, /* from any parent */
    TAKEN_DETAIL,  /* a zone or a port, or its name as a part of another's */
    TAKEN_PLACE,   /* its address, its name, its certificate authority or its kubeconfig */
    TAKEN_TAG,     /* in which anything can be written, another's address too */
    TAKEN_ALTERED_ADDRESS,
};

/* Of one of the answer's RESOURCE origins. `is_address`: the state shows its value to be one. */
enum taken taken_by(struct arena *arena, const struct answer *answer, const struct origin *origin,
                    bool is_address);

/* Why that does not show where the argument leads, as a clause; or NULL. */
const char *taken_caveat(enum taken taken);

#endif
