#include "views/http/routes.h"

#include "views/call.h"
#include "views/datum.h"
#include "views/http/loopback.h"
#include "views/output/output.h"

#include <microhttpd.h>

#define VIEWS_PATH "/v1/views/"

static unsigned status_of(ErrorCode code) {
    switch (code) {
    case ERROR_REQUEST:
    case ERROR_UNKNOWN_COLUMN:
    case ERROR_PARAMETER:
    case ERROR_ROOT_REQUIRED:
    case ERROR_VALUE:
        return MHD_HTTP_BAD_REQUEST;
    case ERROR_UNKNOWN_VIEW:
        return MHD_HTTP_NOT_FOUND;
    case ERROR_UDF_FAILED:
    case ERROR_UDF_LOST:
        return MHD_HTTP_BAD_GATEWAY;
    case ERROR_UNAUTHORIZED:
        return MHD_HTTP_UNAUTHORIZED;
    case ERROR_FORBIDDEN:
        return MHD_HTTP_FORBIDDEN;
    case ERROR_TOO_MANY:
        return MHD_HTTP_TOO_MANY_REQUESTS;
    case ERROR_TIMEOUT:
    case ERROR_UDF_TIMEOUT:
        return MHD_HTTP_GATEWAY_TIMEOUT;
    case ERROR_GONE:
        return MHD_HTTP_GONE;
    case ERROR_TOO_LARGE:
        return MHD_HTTP_CONTENT_TOO_LARGE;
    case ERROR_STORE_UNREACHABLE:
    case ERROR_SCHEMA_CHANGED:
    case ERROR_NOT_CACHED:
    case ERROR_CANCELLED:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    case ERROR_NONE:
    case ERROR_SYNTAX:
    case ERROR_MODEL:
    case ERROR_DATA:
    case ERROR_STORE:
        break;
    }
    return MHD_HTTP_INTERNAL_SERVER_ERROR;
}

static HttpReply refusal(unsigned status, const char *code, const Error *error) {
    HttpReply reply = {.status = status};
    output_error_json(code, error, &reply.body);
    return reply;
}

static HttpReply wrong_method(const HttpRequest *request, const char *allow) {
    Error error;
    error_set(&error, ERROR_REQUEST, "%s does not take %s", request->path, request->method);
    error_hint(&error, "use %s", allow);
    HttpReply reply = refusal(MHD_HTTP_METHOD_NOT_ALLOWED, "method_not_allowed", &error);
    reply.allow = allow;
    return reply;
}

static HttpReply failed_call(const Call *call, Error *error) {
    unsigned status = status_of(error->code);
    if (status >= MHD_HTTP_INTERNAL_SERVER_ERROR)
        output_log_error(error);
    /* A fault in the stored data or the model may quote any root's value, as when a word makes a CSV column text. */
    if (status == MHD_HTTP_INTERNAL_SERVER_ERROR && call->request.root) {
        error_set(error, error->code, "the model and the stored data do not fit together");
        error_hint(error, "the server's log has the details, and so does `shasta check`");
    }
    return refusal(status, error_code_name(error->code), error);
}

static bool read_call(const HttpRequest *request, Arena *arena, Call *call, Error *error) {
    if (request->is_too_large) {
        datum_refuse_size("request", error);
        return false;
    }
    if (request->has_query_string) {
        error_set(error, ERROR_REQUEST, "a POST takes nothing after the \"?\" of its URL");
        return error_hint(error, "put the fields in the JSON body");
    }
    const Datum *fields =
        request->body.length ? datum_parse(arena, "request", request->body, error) : datum_new(arena, DATUM_DICT, NULL);
    if (!fields || !call_read(fields, arena, call, error))
        return false;
    call->request.view = request->path + strlen(VIEWS_PATH);
    return true;
}

static HttpReply call_view(Coordinator *coordinator, const HttpRequest *request) {
    if (strcmp(request->method, MHD_HTTP_METHOD_POST) != 0)
        return wrong_method(request, MHD_HTTP_METHOD_POST);
    Arena *arena = arena_new();
    HttpReply reply = {.status = MHD_HTTP_OK};
    Call call = {0};
    Answer answer;
    Error error = {0};
    if (read_call(request, arena, &call, &error) &&
        coordinator_answer(coordinator, &call.request, &call.moment, GOAL_ROWS, arena, &answer, &error))
        output_json(&(Output){&answer, call.numbers_as_strings, arena, &reply.body});
    else
        reply = failed_call(&call, &error);
    arena_free(arena);
    return reply;
}

static HttpReply probe(Coordinator *coordinator, const HttpRequest *request, bool needs_stores) {
    if (strcmp(request->method, MHD_HTTP_METHOD_GET) != 0 && strcmp(request->method, MHD_HTTP_METHOD_HEAD) != 0)
        return wrong_method(request, "GET, HEAD");
    Error error;
    if (needs_stores && !coordinator_is_ready(coordinator, &error))
        return refusal(MHD_HTTP_SERVICE_UNAVAILABLE, error_code_name(error.code), &error);
    HttpReply reply = {.status = MHD_HTTP_OK};
    buffer_add(&reply.body, "{\"status\":\"ok\"}\n");
    return reply;
}

HttpReply routes_reply(Coordinator *coordinator, const HttpRequest *request) {
    const char *path = request->path;
    Error error;
    if (!loopback_admits(request->host, request->origin, &error))
        return refusal(MHD_HTTP_FORBIDDEN, "forbidden", &error);
    if (g_str_has_prefix(path, VIEWS_PATH) && path[strlen(VIEWS_PATH)] && g_utf8_validate(path, -1, NULL))
        return call_view(coordinator, request);
    if (strcmp(path, "/healthz") == 0)
        return probe(coordinator, request, false);
    if (strcmp(path, "/readyz") == 0)
        return probe(coordinator, request, true);
    error_set(&error, ERROR_REQUEST, "there is nothing at %s", path);
    error_hint(&error, "the paths are " VIEWS_PATH "NAME, /healthz and /readyz");
    return refusal(MHD_HTTP_NOT_FOUND, "not_found", &error);
}
