#include "base/http_fault.h"

#include "base/instant.h"
#include "base/text.h"

#include <curl/curl.h>
#include <openssl/x509_vfy.h>
#include <string.h>

static long number_of(const struct http_attempt *attempt, CURLINFO which)
{
    long number = 0;

    curl_easy_getinfo(attempt->handle, which, &number);
    return number;
}

static bool got_as_far_as(const struct http_attempt *attempt, CURLINFO step)
{
    curl_off_t time = 0;

    curl_easy_getinfo(attempt->handle, step, &time);
    return time > 0;
}

/* A proxy that works, and reports or shows that the server behind it is not there. */
static bool proxy_finds_nothing(const struct http_attempt *attempt)
{
    long status = number_of(attempt, CURLINFO_HTTP_CONNECTCODE);

    switch (number_of(attempt, CURLINFO_PROXY_ERROR)) {
    case CURLPX_REPLY_CONNECTION_REFUSED:
    case CURLPX_REPLY_GENERAL_SERVER_FAILURE:
    case CURLPX_REPLY_HOST_UNREACHABLE:
    case CURLPX_REPLY_NETWORK_UNREACHABLE:
    case CURLPX_REPLY_TTL_EXPIRED:
        return true;
    case CURLPX_CLOSED: /* `ssh -D` just hangs up */
        return strstr(attempt->problem, "connection to proxy closed") != NULL;
    default:
        return status >= 500;
    }
}

/* What went wrong with the proxy itself, or NULL. */
static const char *proxy_fault(struct arena *arena, const struct http_attempt *attempt)
{
    long status = number_of(attempt, CURLINFO_HTTP_CONNECTCODE);
    const char *problem = attempt->problem;

    if (strstr(problem, "Unsupported proxy"))
        return "is not a URL that can be used (percent-encode its password)";
    if (attempt->code == CURLE_COULDNT_RESOLVE_PROXY)
        return "has a name that does not resolve";
    if (status >= 300)
        return arena_printf(arena, "refused the connection with HTTP %ld", status);
    if (attempt->code == CURLE_PROXY)
        return "refused the connection or the credentials (SOCKS)";
    if (attempt->proxy_dialled && attempt->code == CURLE_COULDNT_CONNECT)
        return "is down or unreachable";
    if (attempt->proxy_dialled && attempt->code == CURLE_OPERATION_TIMEDOUT &&
        !attempt->proxy_accepted)
        return "does not answer";
    return NULL;
}

static enum http_fault certificate_fault(struct arena *arena, const struct http_attempt *attempt,
                                         const char **description)
{
    switch (number_of(attempt, CURLINFO_SSL_VERIFYRESULT)) {
    case X509_V_ERR_CERT_NOT_YET_VALID:
    case X509_V_ERR_CERT_HAS_EXPIRED:
        *description = arena_printf(arena, "%s (this machine's clock says %s)", *description,
                                    instant_format(arena, instant_now()));
        return HTTP_OTHER_FAULT;
    case X509_V_ERR_CERT_SIGNATURE_FAILURE: /* another authority of the same name */
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
        return HTTP_STRANGER;
    default:
        return HTTP_OTHER_FAULT;
    }
}

static enum http_fault server_fault(struct arena *arena, const struct http_attempt *attempt,
                                    const char **description)
{
    *description = *attempt->problem ? arena_strdup(arena, attempt->problem)
                                     : curl_easy_strerror((CURLcode)attempt->code);
    switch (attempt->code) {
    case CURLE_OPERATION_TIMEDOUT:
        *description =
            arena_printf(arena, "timed out after %s", duration_format(arena, attempt->timeout));
        return got_as_far_as(attempt, CURLINFO_APPCONNECT_TIME_T) ? HTTP_OTHER_FAULT
                                                                  : HTTP_UNREACHABLE;
    case CURLE_COULDNT_CONNECT:
        *description = "the connection was refused, or the host is unreachable";
        return HTTP_UNREACHABLE;
    case CURLE_COULDNT_RESOLVE_HOST:
        return HTTP_UNREACHABLE;
    case CURLE_SSL_CONNECT_ERROR:
        /* A tunnel or a balancer with nothing behind it hangs up during the handshake. */
        return strstr(attempt->problem, "certificate") ? HTTP_OTHER_FAULT : HTTP_UNREACHABLE;
    case CURLE_PEER_FAILED_VERIFICATION:
        return certificate_fault(arena, attempt, description);
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
        *description = "the reply was cut off";
        return HTTP_CUT_OFF;
    case CURLE_WRITE_ERROR:
        *description = "the reply is too large";
        return HTTP_OTHER_FAULT;
    default:
        return HTTP_OTHER_FAULT;
    }
}

enum http_fault http_fault_of(struct arena *arena, const struct http_attempt *attempt,
                              const char **description)
{
    const char *proxy = attempt->proxy;
    const char *fault = proxy ? proxy_fault(arena, attempt) : NULL;

    if (!fault)
        return server_fault(arena, attempt, description);

    bool finds_nothing = proxy_finds_nothing(attempt);
    /* Whatever a password holds, it ends at the last "@". */
    *description =
        arena_printf(arena, "the proxy %s %s", strchr(proxy, '@') ? strrchr(proxy, '@') + 1 : proxy,
                     finds_nothing ? "cannot reach the server" : fault);
    return finds_nothing ? HTTP_UNREACHABLE : HTTP_OTHER_FAULT;
}
