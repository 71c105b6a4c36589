#include "views/http/calls.h"

#include "views/datum.h"
#include "views/http/accept.h"
#include "views/http/query_string.h"
#include "views/output/output.h"
#include "views/params.h"

typedef struct {
    Arena *arena;
    UrlArgumentList arguments;
} ArgumentCollector;

static enum MHD_Result collect_argument(void *context, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
                                        const char *value) {
    ArgumentCollector *collector = context;
    LIST_PUSH(collector->arena, collector->arguments, (UrlArgument){name, value ? value : ""});
    return MHD_YES;
}

static bool refuse_two_forms(const char *problem, Error *error) {
    error_set(error, ERROR_REQUEST, "%s", problem);
    return error_hint(error, "put all the fields in the JSON body of a POST, or all in the URL of a GET");
}

static bool read_fields(Exchange *exchange, const AstView *view, const Datum **fields, Error *error) {
    Arena *arena = exchange->arena;
    ArgumentCollector url = {.arena = arena};
    MHD_get_connection_values(exchange->http, MHD_GET_ARGUMENT_KIND, collect_argument, &url);
    if (!exchange_is(exchange, MHD_HTTP_METHOD_POST)) {
        if (exchange->body.length)
            return refuse_two_forms("a GET takes no body", error);
        return (*fields = query_string_fields(url.arguments, view, arena, error));
    }
    LIST_EACH(argument, url.arguments)
        if (query_string_is_field(argument))
            return refuse_two_forms("a POST takes nothing but \"format\" after the \"?\" of its URL", error);
    return (*fields = exchange->body.length ? datum_parse(arena, "request", exchange->body, error)
                                            : datum_new(arena, DATUM_DICT, NULL));
}

static const Format *choose_format(const Exchange *exchange, Error *error) {
    const char *name = MHD_lookup_connection_value(exchange->http, MHD_GET_ARGUMENT_KIND, FORMAT_ARGUMENT);
    if (name) {
        const Format *named = output_find_format(name);
        if (named && named->content_type)
            return named;
        error_set(error, ERROR_REQUEST, "\"format\" must be json, csv or jsonl, not \"%s\"", name);
        return NULL;
    }
    const char *accepted = exchange_header(exchange, MHD_HTTP_HEADER_ACCEPT);
    const Format *best = &OUTPUT_FORMATS[FORMAT_JSON];
    double best_quality = 0;
    for (const Format *format = OUTPUT_FORMATS; accepted && format->content_type; format++) {
        double quality = accept_quality(accepted, (Text){format->content_type, strcspn(format->content_type, ";")});
        if (quality > best_quality) {
            best = format;
            best_quality = quality;
        }
    }
    return best;
}

bool calls_admit(Exchange *exchange, const Datum *roots) {
    Error error;
    Tenant *tenant = exchange_tenant(exchange, roots);
    if (!admission_enter(tenant, exchange->arena, &error))
        return exchange_fail(exchange, &error);
    connection_enter(exchange->connection, PHASE_RUNNING);
    exchange->errand =
        (Errand){.tenant = tenant, .budget = &tenant->budget, .cancelled = connection_cancelled(exchange->connection)};
    return true;
}

static bool fail_call(Exchange *exchange, const Inquiry *inquiry, bool is_batch, Error *error) {
    if (exchange->gateway->options.keys)
        coordinator_hide_files(exchange->coordinator, error);
    if (is_batch && inquiry->culprit < inquiry->count)
        call_blame(inquiry->culprit, error);
    return exchange_fail(exchange, error);
}

static bool answer(Exchange *exchange, Inquiry *inquiry, bool is_batch) {
    Error error;
    for (inquiry->culprit = 0; inquiry->culprit < inquiry->count; inquiry->culprit++) {
        Request *request = &inquiry->calls[inquiry->culprit].request;
        if (!grant_apply(&exchange->grant, coordinator_project(exchange->coordinator), request, exchange->arena,
                         &error))
            return fail_call(exchange, inquiry, is_batch, &error);
        exchange->root = exchange->root ? exchange->root : request->root;
    }
    if (!calls_admit(exchange, exchange->root))
        return false;
    inquiry->errand = &exchange->errand;
    if (!coordinator_answer(exchange->coordinator, inquiry, exchange->arena, &error))
        return fail_call(exchange, inquiry, is_batch, &error);
    exchange->served_by = "cache";
    for (const Answer *each = inquiry->answers; each < inquiry->answers + inquiry->count; each++) {
        exchange->row_count += each->batches->row_count;
        exchange->served_by = each->is_from_store ? "store" : exchange->served_by;
    }
    return true;
}

/* CSV and JSON Lines have no place for these. */
static void add_answer_headers(Exchange *exchange, const Answer *answer, const Format *format) {
    exchange_add_header(exchange, "Shasta-Timestamp", answer->timestamp);
    if (answer->next)
        exchange_add_header(exchange, "Shasta-Next", answer->next);
    if (answer->has_snapshot_changed)
        exchange_add_header(exchange, "Shasta-Snapshot-Changed", "true");
    g_autofree char *name = g_uri_escape_string(exchange->view, NULL, false);
    exchange_add_header(exchange, MHD_HTTP_HEADER_CONTENT_DISPOSITION,
                        arena_printf(exchange->arena, "attachment; filename*=UTF-8''%s.%s", name, format->name));
}

bool calls_run_view(Exchange *exchange, const char *name, Inquiry *inquiry) {
    const AstProject *project = coordinator_project(exchange->coordinator);
    const AstView *view = compiler_find_main(project, name);
    exchange->view = view ? view->name.text : NULL;
    Error error;
    const Datum *fields = NULL;
    bool is_shown = view && grant_shows_view(&exchange->grant, project, view);
    if (!read_fields(exchange, is_shown ? view : NULL, &fields, &error) ||
        !call_read(fields, exchange->arena, inquiry->calls, &error)) {
        exchange_fail(exchange, &error);
        return false;
    }
    inquiry->calls->request.view = name;
    return answer(exchange, inquiry, false);
}

void calls_answer_view(Exchange *exchange) {
    Error error;
    const Format *format = choose_format(exchange, &error);
    if (!format) {
        exchange_fail(exchange, &error);
        return;
    }
    Call call = {0};
    Inquiry inquiry = {.calls = &call, .count = 1};
    if (!calls_run_view(exchange, exchange->path + strlen(VIEWS_PATH), &inquiry))
        return;
    exchange_reply(exchange, MHD_HTTP_OK, format->content_type);
    if (!format->is_whole)
        add_answer_headers(exchange, inquiry.answers, format);
    format->write(&(Output){inquiry.answers, call.numbers_as_strings, exchange->document});
}

static bool read_batch(Exchange *exchange, CallList *calls, Error *error) {
    const char *format = MHD_lookup_connection_value(exchange->http, MHD_GET_ARGUMENT_KIND, FORMAT_ARGUMENT);
    if (format && output_find_format(format) != &OUTPUT_FORMATS[FORMAT_JSON])
        return error_set(error, ERROR_REQUEST, "a batch is answered only as JSON");
    const Datum *fields = NULL;
    return read_fields(exchange, NULL, &fields, error) && call_read_batch(fields, exchange->arena, calls, error);
}

void calls_answer_batch(Exchange *exchange) {
    Error error;
    CallList calls = {0};
    if (!read_batch(exchange, &calls, &error)) {
        exchange_fail(exchange, &error);
        return;
    }
    Inquiry inquiry = {.calls = calls.items, .count = calls.count};
    if (!answer(exchange, &inquiry, true))
        return;
    exchange_reply(exchange, MHD_HTTP_OK, OUTPUT_FORMATS[FORMAT_JSON].content_type);
    output_json_batch(&inquiry, exchange->document);
}
