#include "views/http/access.h"

#include "views/auth/token.h"
#include "views/http/address.h"
#include "views/http/console.h"
#include "views/http/query_string.h"

/* A URL ends up in histories and in proxies' logs. The slack is for the issuer's clock. */
enum { LONGEST_LINK_SECONDS = 3600 + 60 };

const char *access_read_origin(const char *text, Arena *arena, Error *error) {
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    g_autoptr(GRegex) form = g_regex_new("^(?|(https://[^:]+):443|(http://[^:]+):80|(.*?))/?$", 0, 0, NULL);
    g_autofree char *origin = g_regex_replace(form, lower, -1, 0, "\\1", 0, NULL);
    if (origin && g_regex_match_simple("^[a-z][a-z0-9+.-]*://([a-z0-9._-]+|\\[[0-9a-f:]+\\])(:[0-9]+)?$", origin, 0, 0))
        return arena_strdup(arena, origin);
    error_set(error, ERROR_REQUEST, "\"%s\" is not an origin", text);
    error_hint(error, "list each in full, with no path or wildcard, as in https://app.example.com");
    return NULL;
}

/* The listed origin that a URL or an origin belongs to, or NULL. */
static const char *find_listed(const Exchange *exchange, const char *url) {
    LIST_EACH(listed, exchange->gateway->options.cors_origins)
        if (url && g_str_has_prefix(url, listed) && strchr("/", url[strlen(listed)]))
            return listed;
    return NULL;
}

static bool is_own_origin(const char *origin, const char *host) {
    return host && g_str_has_prefix(origin, "http://") && strcmp(origin + strlen("http://"), host) == 0;
}

static bool refuse_origin(const char *origin, Error *error) {
    error_set(error, ERROR_FORBIDDEN, "the server does not answer pages from the Origin \"%s\"", origin);
    return error_hint(error, "list it with --cors-origin");
}

static bool is_fit_for_dev(const Exchange *exchange, const char *origin, Error *error) {
    const char *host = exchange_header(exchange, MHD_HTTP_HEADER_HOST);
    if (host && !address_names_loopback(host)) {
        error_set(error, ERROR_FORBIDDEN, "a --dev server does not answer to the Host \"%s\"", host);
        return error_hint(error, "call it as 127.0.0.1, [::1] or localhost");
    }
    if (origin)
        return is_own_origin(origin, host) || find_listed(exchange, origin) || refuse_origin(origin, error);
    /* An image, a script or a link sends no Origin. */
    const char *site = exchange_header(exchange, "Sec-Fetch-Site");
    return !site || strcmp(site, "none") == 0 || strcmp(site, "same-origin") == 0 ||
           console_is_being_opened(exchange) ||
           find_listed(exchange, exchange_header(exchange, MHD_HTTP_HEADER_REFERER)) ||
           refuse_origin("of another site", error);
}

bool access_admit_origin(Exchange *exchange) {
    Error error;
    const char *origin = exchange_header(exchange, MHD_HTTP_HEADER_ORIGIN), *listed = find_listed(exchange, origin);
    if (!exchange->gateway->options.keys && !is_fit_for_dev(exchange, origin, &error))
        return exchange_fail(exchange, &error);
    if (listed) {
        exchange_add_header(exchange, MHD_HTTP_HEADER_ACCESS_CONTROL_ALLOW_ORIGIN, listed);
        exchange_add_header(exchange, "Timing-Allow-Origin", listed);
        exchange_add_header(exchange, "Access-Control-Expose-Headers",
                            "Content-Disposition, Retry-After, Server-Timing, Shasta-Next, Shasta-Snapshot-Changed, "
                            "Shasta-Timestamp, X-Request-Id");
    }
    if (!origin || !exchange_is(exchange, MHD_HTTP_METHOD_OPTIONS))
        return true;
    if (!listed) {
        refuse_origin(origin, &error);
        return exchange_fail(exchange, &error);
    }
    exchange_add_header(exchange, "Access-Control-Allow-Methods", "GET, POST");
    exchange_add_header(exchange, "Access-Control-Allow-Headers", "Authorization, Content-Type, X-Request-Id");
    exchange_add_header(exchange, "Access-Control-Max-Age", "7200");
    exchange_reply(exchange, MHD_HTTP_NO_CONTENT, NULL);
    return false;
}

static bool read_link_token(Exchange *exchange, const char *token, Error *error) {
    if (exchange_is(exchange, MHD_HTTP_METHOD_POST))
        return error_set(error, ERROR_UNAUTHORIZED, "a POST takes its token in the Authorization header, not the URL");
    if (!token_verify(exchange->gateway->options.keys, token, exchange->arena, &exchange->grant, error))
        return false;
    if (exchange->grant.expires_at <= g_get_real_time() / G_USEC_PER_SEC + LONGEST_LINK_SECONDS)
        return true;
    error_set(error, ERROR_UNAUTHORIZED, "a token in a URL must expire within an hour");
    return error_hint(error, "make a short one for the link, or send this one in the Authorization header");
}

static bool read_token(Exchange *exchange, Error *error) {
    static const char scheme[] = "Bearer ";
    const char *header = exchange_header(exchange, MHD_HTTP_HEADER_AUTHORIZATION);
    const char *in_url = MHD_lookup_connection_value(exchange->http, MHD_GET_ARGUMENT_KIND, TOKEN_ARGUMENT);
    bool is_in_header = header && g_ascii_strncasecmp(header, scheme, strlen(scheme)) == 0;
    if (is_in_header && in_url)
        return error_set(error, ERROR_REQUEST, "there is a token in the Authorization header and another in the URL");
    if (in_url)
        return read_link_token(exchange, in_url, error);
    if (!is_in_header) {
        error_set(error, ERROR_UNAUTHORIZED, "the request has no token");
        return error_hint(error, "send the header \"Authorization: Bearer TOKEN\"");
    }
    header += strlen(scheme);
    return token_verify(exchange->gateway->options.keys, header + strspn(header, " "), exchange->arena,
                        &exchange->grant, error);
}

bool access_admit_token(Exchange *exchange) {
    Error error;
    return !exchange->gateway->options.keys || read_token(exchange, &error) || exchange_fail(exchange, &error);
}
