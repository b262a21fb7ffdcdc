/* What planning asks of the world, and what probes answer. */
#ifndef STATEFIX_CORE_QUESTION_H
#define STATEFIX_CORE_QUESTION_H

#include "core/fields.h"

struct ssh_login {
    const char *host;
    int port;
    const char *user, *host_key;
    const char *password, *private_key, *key_password, *agent_socket; /* secrets */
};

struct ssh_route {
    struct ssh_login target;
    const struct ssh_login *jump; /* or NULL */
    bool secret;                  /* even the host names must not be shown */
};

/* What a probe saw. Turning that into a verdict is verdict.c's job. */
enum sighting {
    SIGHTING_UNKNOWN,
    SIGHTING_PRESENT,
    SIGHTING_ENDED,  /* the service lists it with a terminal status */
    SIGHTING_ABSENT, /* not found, twice, with the scope proved */
};

struct question {
    const char *probe; /* the name of the one that can answer */
    const struct kind *kind;
    const struct fields *fields;
    const struct ssh_route *route; /* for the SSH probe */
    const json_t *check;           /* for a check from the configuration */

    enum sighting sighting;
    const char *evidence; /* who was asked, in which scope, and what came back; NULL until then */
    int64_t created;      /* of the live object, or 0 */
    const char *unique;   /* its unique id, or NULL */
};

typedef LIST(struct question *) question_list;

/* Every question of a run, so that each parent is asked about once however many states hold it. */
struct inquiry {
    struct arena *arena;
    struct map by_key;
    question_list open;
};

#endif
