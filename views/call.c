#include "views/call.h"

#include "base/names.h"

#include <glib.h>

#define FILTER_EXAMPLE "{\"column\": \"clicks\", \"op\": \">\", \"value\": 10}"

typedef struct {
    Arena *arena;
    Call *call;
    Error *error;
    const char *at;
} CallReader;

static bool refuse_form(const char *subject, const char *wanted, const Datum *found, Error *error) {
    static const char *const kinds[] = {
        [DATUM_NULL] = "null",     [DATUM_BOOL] = "a boolean", [DATUM_NUMBER] = "a number",
        [DATUM_TEXT] = "a string", [DATUM_LIST] = "a list",    [DATUM_DICT] = "an object",
    };
    return error_set(error, ERROR_REQUEST, "%s must be %s, not %s", subject, wanted, kinds[found->kind]);
}

static bool refuse_field(CallReader *reader, const Datum *field, const char *wanted) {
    return refuse_form(arena_printf(reader->arena, "\"%s\"", field->key), wanted, field, reader->error);
}

static bool refuse_element(CallReader *reader, const Datum *field, const char *wanted, const Datum *element) {
    return refuse_form(arena_printf(reader->arena, "each of \"%s\"", field->key), wanted, element, reader->error);
}

static bool is_number_or_text(const Datum *datum) {
    return datum->kind == DATUM_NUMBER || datum->kind == DATUM_TEXT;
}

static bool read_flag(CallReader *reader, const Datum *field, bool *flag) {
    if (field->kind != DATUM_BOOL)
        return refuse_field(reader, field, "true or false");
    *flag = field->text[0] == 't';
    return true;
}

static bool read_names(CallReader *reader, const Datum *field, StringList *names) {
    if (field->kind != DATUM_LIST)
        return refuse_field(reader, field, "a list of column names");
    LIST_EACH(name, field->members) {
        if (name->kind != DATUM_TEXT)
            return refuse_element(reader, field, "a column's name", name);
        LIST_PUSH(reader->arena, *names, name->text);
    }
    return true;
}

static bool read_count(CallReader *reader, const Datum *field, const Datum **count) {
    *count = field;
    return is_number_or_text(field) || refuse_field(reader, field, "a whole number");
}

static bool read_choice(CallReader *reader, const Datum *field, const char *usual, const char *other, bool *is_other) {
    if (field->kind != DATUM_TEXT)
        return refuse_field(reader, field, arena_printf(reader->arena, "\"%s\" or \"%s\"", usual, other));
    *is_other = names_match(field->text, other);
    return *is_other || names_match(field->text, usual) ||
           error_set(reader->error, ERROR_REQUEST, "\"%s\" must be \"%s\" or \"%s\", not \"%s\"", field->key, usual,
                     other, field->text);
}

static Filter *read_filter(CallReader *reader, const Datum *parent, const Datum *object);

static bool read_operands(CallReader *reader, const Datum *field, Filter *filter) {
    if (field->kind != DATUM_LIST)
        return refuse_field(reader, field, "a list of filters");
    LIST_EACH(member, field->members) {
        Filter *operand = read_filter(reader, field, member);
        if (!operand)
            return false;
        LIST_PUSH(reader->arena, filter->operands, operand);
    }
    return true;
}

static bool read_connective(CallReader *reader, const Datum *object, const Datum *field, Filter *filter) {
    if (object->members.count > 1) {
        error_set(reader->error, ERROR_REQUEST, "\"%s\" must be the only field of its filter", field->key);
        return error_hint(reader->error, "give each condition an object of its own");
    }
    if (filter->kind != FILTER_NOT)
        return read_operands(reader, field, filter);
    if (field->kind != DATUM_DICT)
        return refuse_field(reader, field, "a filter such as " FILTER_EXAMPLE);
    Filter *operand = read_filter(reader, field, field);
    LIST_PUSH(reader->arena, filter->operands, operand);
    return operand != NULL;
}

static bool refuse_filter_field(CallReader *reader, const char *key) {
    static const char *const known[] = {"column", "op", "value", "and", "or", "not"};
    NearestName nearest = {.wanted = key};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        nearest_name_offer(&nearest, known[i]);
    error_set(reader->error, ERROR_REQUEST, "a filter has no field \"%s\"", key);
    return nearest.best ? error_hint(reader->error, "did you mean \"%s\"?", nearest.best)
                        : error_hint(reader->error, "write " FILTER_EXAMPLE ", or use \"and\", \"or\" or \"not\"");
}

static bool read_filter_field(CallReader *reader, const Datum *object, const Datum *field, Filter *filter) {
    static const char *const connectives[] = {[FILTER_AND] = "and", [FILTER_OR] = "or", [FILTER_NOT] = "not"};
    if (strcmp(field->key, "value") == 0) {
        filter->value = field;
        return true;
    }
    bool is_column = strcmp(field->key, "column") == 0;
    if (is_column || strcmp(field->key, "op") == 0) {
        *(is_column ? &filter->column : &filter->op) = field->text;
        return field->kind == DATUM_TEXT || refuse_field(reader, field, "a string");
    }
    for (FilterKind kind = FILTER_AND; kind <= FILTER_NOT; kind++) {
        if (strcmp(field->key, connectives[kind]) == 0) {
            filter->kind = kind;
            return read_connective(reader, object, field, filter);
        }
    }
    return refuse_filter_field(reader, field->key);
}

static Filter *read_filter(CallReader *reader, const Datum *parent, const Datum *object) {
    if (object->kind != DATUM_DICT) {
        refuse_element(reader, parent, "a filter such as " FILTER_EXAMPLE, object);
        return NULL;
    }
    Filter *filter = ARENA_NEW(reader->arena, Filter);
    LIST_EACH(field, object->members) {
        if (!read_filter_field(reader, object, field, filter))
            return NULL;
    }
    if (filter->kind != FILTER_TEST || (filter->column && filter->op))
        return filter;
    error_set(reader->error, ERROR_REQUEST, "a filter lacks its \"%s\"", filter->column ? "op" : "column");
    error_hint(reader->error, "write " FILTER_EXAMPLE);
    return NULL;
}

static bool read_filters(CallReader *reader, const Datum *field) {
    Filter all = {0};
    if (!read_operands(reader, field, &all))
        return false;
    LIST_EACH(filter, all.operands) {
        LIST_PUSH(reader->arena, reader->call->request.filters, filter);
    }
    return true;
}

static bool read_root(CallReader *reader, const Datum *field) {
    reader->call->request.root = field;
    if (field->kind == DATUM_DICT)
        return refuse_field(reader, field, "an id or a list of ids");
    if (field->members.count > MOST_ROOTS)
        return error_set(reader->error, ERROR_TOO_LARGE, "a request names at most %d roots", MOST_ROOTS);
    LIST_EACH(id, field->members) {
        if (id->kind != DATUM_BOOL && !is_number_or_text(id))
            return refuse_element(reader, field, "an id", id);
    }
    return true;
}

static bool read_all_roots(CallReader *reader, const Datum *field) {
    return read_flag(reader, field, &reader->call->request.all_roots);
}

static bool read_params(CallReader *reader, const Datum *field) {
    reader->call->request.params = field;
    return field->kind == DATUM_DICT || refuse_field(reader, field, "an object of names and values");
}

static bool read_columns(CallReader *reader, const Datum *field) {
    reader->call->request.has_columns = true;
    return read_names(reader, field, &reader->call->request.columns);
}

static bool read_order(CallReader *reader, const Datum *field) {
    return read_names(reader, field, &reader->call->request.order);
}

static bool read_limit(CallReader *reader, const Datum *field) {
    return read_count(reader, field, &reader->call->request.limit);
}

static bool read_offset(CallReader *reader, const Datum *field) {
    return read_count(reader, field, &reader->call->request.offset);
}

static bool read_totals(CallReader *reader, const Datum *field) {
    return read_flag(reader, field, &reader->call->request.totals);
}

static bool read_subtotals(CallReader *reader, const Datum *field) {
    return read_flag(reader, field, &reader->call->request.subtotals);
}

/* A member of an object such as "top". It is a `text` or any `scalar`. */
typedef struct {
    const char *key;
    const char **text;
    const Datum **scalar;
    bool is_optional, takes_null;
} Member;

static bool read_member(CallReader *reader, const Datum *given, const Member *member) {
    if (given->kind == DATUM_NULL && !member->takes_null)
        return true;
    if (member->scalar)
        *member->scalar = given;
    if (member->text) {
        *member->text = given->text;
        return given->kind == DATUM_TEXT || refuse_field(reader, given, "a string");
    }
    return (given->kind != DATUM_LIST && given->kind != DATUM_DICT) || refuse_field(reader, given, "one value");
}

/* `members` ends with one that has no key. */
static bool read_object(CallReader *reader, const Datum *field, const char *example, const Member *members) {
    if (field->kind != DATUM_DICT)
        return refuse_field(reader, field, arena_printf(reader->arena, "an object such as %s", example));
    LIST_EACH(given, field->members) {
        const Member *member = members;
        while (member->key && strcmp(member->key, given->key) != 0)
            member++;
        if (!member->key) {
            error_set(reader->error, ERROR_REQUEST, "\"%s\" has no field \"%s\"", field->key, given->key);
            return error_hint(reader->error, "write %s", example);
        }
        if (!read_member(reader, given, member))
            return false;
    }
    for (const Member *member = members; member->key; member++) {
        if (member->is_optional || (member->text && *member->text) || (member->scalar && *member->scalar))
            continue;
        error_set(reader->error, ERROR_REQUEST, "\"%s\" lacks its \"%s\"", field->key, member->key);
        return error_hint(reader->error, "write %s", example);
    }
    return true;
}

static bool read_fill(CallReader *reader, const Datum *field) {
    Fill *fill = &reader->call->request.fill;
    const Member members[] = {{"column", .text = &fill->column},
                              {"from", .scalar = &fill->ends[0], .is_optional = true},
                              {"to", .scalar = &fill->ends[1], .is_optional = true},
                              {0}};
    return read_object(reader, field, "{\"column\": \"day:week\", \"from\": \"2026-04-01\", \"to\": \"2026-06-30\"}",
                       members);
}

static bool read_compare(CallReader *reader, const Datum *field) {
    Compare *compare = &reader->call->request.compare;
    const Member members[] = {{"column", .text = &compare->column}, {"shift", .text = &compare->shift}, {0}};
    return read_object(reader, field, "{\"column\": \"day\", \"shift\": \"1 month\"}", members);
}

static bool read_top(CallReader *reader, const Datum *field) {
    Top *top = &reader->call->request.top;
    const Member members[] = {{"column", .text = &top->column},
                              {"by", .text = &top->by},
                              {"n", .scalar = &top->count},
                              {"other", .scalar = &top->other, .is_optional = true, .takes_null = true},
                              {0}};
    return read_object(reader, field, "{\"column\": \"category\", \"by\": \"revenue\", \"n\": 5, \"other\": \"Other\"}",
                       members);
}

static bool read_time_zone(CallReader *reader, const Datum *field) {
    if (field->kind != DATUM_TEXT)
        return refuse_field(reader, field, "a name such as \"Europe/Paris\"");
    reader->call->request.clock.zone = time_zone_find(field->text, reader->error);
    if (reader->call->request.clock.zone)
        return true;
    reader->error->code = ERROR_REQUEST;
    return error_prefix(reader->error, "\"time_zone\": ");
}

static bool read_week_start(CallReader *reader, const Datum *field) {
    return read_choice(reader, field, "monday", "sunday", &reader->call->request.clock.week_starts_on_sunday);
}

static bool read_numbers(CallReader *reader, const Datum *field) {
    return read_choice(reader, field, "number", "string", &reader->call->numbers_as_strings);
}

static bool read_max_staleness(CallReader *reader, const Datum *field) {
    guint64 milliseconds = 0;
    if (!is_number_or_text(field))
        return refuse_field(reader, field, "a whole number");
    if (!g_ascii_string_to_unsigned(field->text, 10, 0, INT64_MAX, &milliseconds, NULL))
        return error_set(reader->error, ERROR_REQUEST, "\"%s\" must be a whole number from 0 up, not %s", field->key,
                         field->text);
    reader->call->moment.staleness = (int64_t)MIN(milliseconds, INT64_MAX / 2000) * 1000;
    return true;
}

/* It is parsed last, since a time may be in the request's zone. */
static bool read_at(CallReader *reader, const Datum *field) {
    reader->at = field->text;
    return field->kind == DATUM_TEXT || refuse_field(reader, field, "an earlier answer's \"timestamp\", or a time");
}

static bool read_cursor(CallReader *reader, const Datum *field) {
    reader->call->cursor = field->text;
    return field->kind == DATUM_TEXT || refuse_field(reader, field, "an earlier answer's \"next\"");
}

static const struct {
    const char *name;
    bool (*read)(CallReader *reader, const Datum *field);
} FIELDS[] = {
    {"root", read_root},
    {"params", read_params},
    {"columns", read_columns},
    {"filters", read_filters},
    {"order", read_order},
    {"limit", read_limit},
    {"offset", read_offset},
    {"totals", read_totals},
    {"subtotals", read_subtotals},
    {"fill", read_fill},
    {"compare", read_compare},
    {"top", read_top},
    {"all_roots", read_all_roots},
    {"time_zone", read_time_zone},
    {"week_start", read_week_start},
    {"numbers", read_numbers},
    {"max_staleness_ms", read_max_staleness},
    {"at", read_at},
    {"cursor", read_cursor},
};

static bool refuse_unknown(CallReader *reader, const char *key) {
    NearestName nearest = {.wanted = key};
    const char *known = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++) {
        nearest_name_offer(&nearest, FIELDS[i].name);
        known = known ? arena_printf(reader->arena, "%s, %s", known, FIELDS[i].name) : FIELDS[i].name;
    }
    error_set(reader->error, ERROR_REQUEST, "a request has no field \"%s\"", key);
    return nearest.best ? error_hint(reader->error, "did you mean \"%s\"?", nearest.best)
                        : error_hint(reader->error, "the fields are %s", known);
}

static bool read_field(CallReader *reader, const Datum *field) {
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++)
        if (strcmp(field->key, FIELDS[i].name) == 0)
            return field->kind == DATUM_NULL || FIELDS[i].read(reader, field);
    return refuse_unknown(reader, field->key);
}

bool call_read(const Datum *fields, Arena *arena, Call *call, Error *error) {
    *call = (Call){.request.clock = {.zone = time_zone_utc(), .now = g_get_real_time()}};
    if (fields->kind != DATUM_DICT)
        return refuse_form("a request", "a JSON object", fields, error);
    CallReader reader = {arena, call, error, NULL};
    LIST_EACH(field, fields->members) {
        if (!read_field(&reader, field))
            return false;
    }
    if (reader.at)
        call->moment.staleness = 0;
    return !reader.at || moment_parse(reader.at, &call->request.clock, arena, &call->moment, error);
}

bool call_blame(size_t position, Error *error) {
    return error_prefix(error, "requests[%zu]: ", position);
}

static bool is_about_time(const Datum *field) {
    return strcmp(field->key, "at") == 0 || strcmp(field->key, "max_staleness_ms") == 0;
}

static bool read_batched_call(const Datum *fields, const Call *batch, Arena *arena, Call *call, Error *error) {
    if (fields->kind != DATUM_DICT)
        return refuse_form("a request", "a JSON object", fields, error);
    Datum others = {.kind = DATUM_DICT};
    const Datum *view = NULL;
    LIST_EACH(field, fields->members) {
        if (is_about_time(field) && field->kind != DATUM_NULL) {
            error_set(error, ERROR_REQUEST, "a batch is read at one time, so a request in it has no \"%s\"",
                      field->key);
            return error_hint(error, "put it beside \"requests\"");
        }
        if (strcmp(field->key, "view") == 0)
            view = field;
        else
            LIST_PUSH(arena, others.members, field);
    }
    if (!view || view->kind != DATUM_TEXT)
        return error_set(error, ERROR_REQUEST, "a request in a batch needs \"view\", the name of a main");
    if (!call_read(&others, arena, call, error))
        return false;
    call->request.view = view->text;
    call->request.clock.now = batch->request.clock.now;
    call->moment = batch->moment;
    return true;
}

bool call_read_batch(const Datum *fields, Arena *arena, CallList *calls, Error *error) {
    static const char example[] = "write {\"requests\": [{\"view\": \"orders\", \"root\": 1}]}";
    if (fields->kind != DATUM_DICT)
        return refuse_form("a batch", "a JSON object", fields, error);
    Datum shared = {.kind = DATUM_DICT};
    const Datum *requests = NULL;
    LIST_EACH(field, fields->members) {
        if (strcmp(field->key, "requests") == 0) {
            requests = field;
        } else if (is_about_time(field)) {
            LIST_PUSH(arena, shared.members, field);
        } else {
            error_set(error, ERROR_REQUEST, "a batch has no field \"%s\"", field->key);
            return error_hint(error, "its fields are requests, at and max_staleness_ms");
        }
    }
    if (!requests || requests->kind != DATUM_LIST || !requests->members.count) {
        error_set(error, ERROR_REQUEST, "a batch needs \"requests\", a list of one or more");
        return error_hint(error, "%s", example);
    }
    if (requests->members.count > MOST_CALLS_IN_A_BATCH)
        return error_set(error, ERROR_TOO_LARGE, "a batch holds at most %d requests", MOST_CALLS_IN_A_BATCH);
    Call batch, call;
    if (!call_read(&shared, arena, &batch, error))
        return false;
    LIST_EACH(request, requests->members) {
        if (!read_batched_call(request, &batch, arena, &call, error))
            return call_blame(request_index, error);
        LIST_PUSH(arena, *calls, call);
    }
    return true;
}
