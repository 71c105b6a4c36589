#include "views/http/query_string.h"

#include "views/datum.h"
#include "views/params.h"

#include <glib.h>

#define PARAM_PREFIX "params."

typedef struct {
    Arena *arena;
    const AstView *view;
    Datum *fields, *params;
    Error *error;
} FormReader;

bool query_string_is_field(UrlArgument argument) {
    return *argument.name && strcmp(argument.name, FORMAT_ARGUMENT) != 0 && strcmp(argument.name, TOKEN_ARGUMENT) != 0;
}

static bool add_once(FormReader *reader, Datum *object, const char *key, Datum *value) {
    if (value && datum_member(object, key))
        return error_set(reader->error, ERROR_REQUEST, "the URL gives \"%s\" twice", key);
    if (value)
        datum_put(reader->arena, object, key, value);
    return value != NULL;
}

static Datum *list_named(FormReader *reader, const char *key) {
    if (!datum_member(reader->fields, key))
        datum_put(reader->arena, reader->fields, key, datum_new(reader->arena, DATUM_LIST, NULL));
    return datum_member(reader->fields, key);
}

static Datum *read_value(FormReader *reader, UrlArgument argument) {
    static const char *const as_json[] = {"filters", "params", "fill", "compare", "top", NULL};
    static const char *const flags[] = {"all_roots", "totals", "subtotals", NULL};
    static const char *const yes[] = {"true", "True", "1", "", NULL}, *const no[] = {"false", "False", "0", NULL};
    if (g_strv_contains(as_json, argument.name))
        return datum_parse(reader->arena, argument.name, text_of(argument.value), reader->error);
    bool is_yes = g_strv_contains(yes, argument.value);
    if (g_strv_contains(flags, argument.name) && (is_yes || g_strv_contains(no, argument.value)))
        return datum_new(reader->arena, DATUM_BOOL, is_yes ? "true" : "false");
    return datum_new(reader->arena, DATUM_TEXT, argument.value);
}

static bool read_argument(FormReader *reader, UrlArgument argument) {
    Arena *arena = reader->arena;
    if (!g_utf8_validate(argument.name, -1, NULL) || !g_utf8_validate(argument.value, -1, NULL))
        return error_set(reader->error, ERROR_REQUEST, "the URL's \"%s\" is not UTF-8 text, or holds a NUL",
                         argument.name);
    if (g_str_has_prefix(argument.name, PARAM_PREFIX)) {
        const char *name = argument.name + strlen(PARAM_PREFIX);
        return add_once(reader, reader->params, name,
                        params_read(arena, reader->view, name, argument.value, argument.name, reader->error));
    }
    if (strcmp(argument.name, "columns") == 0 || strcmp(argument.name, "order") == 0) {
        params_append_split(arena, list_named(reader, argument.name), argument.value);
        return true;
    }
    if (strcmp(argument.name, "root") != 0)
        return add_once(reader, reader->fields, argument.name, read_value(reader, argument));
    /* An id may hold a comma, so it is never split. */
    Datum *roots = list_named(reader, argument.name);
    LIST_PUSH(arena, roots->members, datum_new(arena, DATUM_TEXT, argument.value));
    return true;
}

Datum *query_string_fields(UrlArgumentList arguments, const AstView *view, Arena *arena, Error *error) {
    FormReader reader = {arena, view, datum_new(arena, DATUM_DICT, NULL), datum_new(arena, DATUM_DICT, NULL), error};
    LIST_EACH(argument, arguments)
        if (query_string_is_field(argument) && !read_argument(&reader, argument))
            return NULL;
    bool is_read = !reader.params->members.count || add_once(&reader, reader.fields, "params", reader.params);
    return is_read ? reader.fields : NULL;
}
