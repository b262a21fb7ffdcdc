/* Why a request got no whole reply, from what libcurl reports. */
#ifndef STATEFIX_BASE_HTTP_FAULT_H
#define STATEFIX_BASE_HTTP_FAULT_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

enum http_fault {
    HTTP_NO_FAULT,
    HTTP_UNREACHABLE, /* nothing is there: no such name, a refusal, or silence */
    HTTP_STRANGER,    /* a server is there, but no trusted authority signed its certificate */
    HTTP_CUT_OFF,
    HTTP_OTHER_FAULT, /* the proxy's, this machine's, or that of a server which is there */
};

struct http_attempt {
    void *handle;        /* libcurl's */
    int code;            /* its CURLcode */
    const char *problem; /* its message, which may quote the proxy's password */
    const char *proxy;   /* the one that is set, or NULL */
    bool proxy_dialled;  /* no_proxy did not set it aside */
    bool proxy_accepted; /* the connection to it was made */
    int64_t timeout;
};

enum http_fault http_fault_of(struct arena *arena, const struct http_attempt *attempt,
                              const char **description);

#endif
