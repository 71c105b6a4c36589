#include "views/cli/request_flags.h"

#include "rvl/parse.h"
#include "views/datum.h"
#include "views/params.h"

#include <errno.h>
#include <stdio.h>

static bool is_utf8(const Command *command, const char *what, const char *value) {
    if (!value || g_utf8_validate(value, -1, NULL))
        return true;
    command_misused(command, "%s is not UTF-8 text", what);
    return false;
}

bool request_flags_are_utf8(const Command *command, const GOptionEntry *options) {
    for (; options->long_name; options++) {
        const char *what = arena_printf(command->arena, "--%s", options->long_name);
        if (options->arg == G_OPTION_ARG_FILENAME && strcmp(options->arg_description, "FILE") != 0 &&
            !is_utf8(command, what, *(char **)options->arg_data))
            return false;
        if (options->arg != G_OPTION_ARG_FILENAME_ARRAY)
            continue;
        for (char **value = *(char ***)options->arg_data; value && *value; value++)
            if (!is_utf8(command, what, *value))
                return false;
    }
    return !command->operands.count || is_utf8(command, "the view's name", command->operands.items[0]);
}

static bool params_are_well_formed(const Command *command, char **params) {
    for (char **param = params; param && *param; param++) {
        size_t length = strcspn(*param, "=");
        if (!length || !(*param)[length]) {
            command_misused(command, "--param takes NAME=VALUE, not \"%s\"", *param);
            return false;
        }
        for (char **earlier = params; earlier < param; earlier++) {
            if (strncmp(*earlier, *param, length + 1) == 0) {
                command_misused(command, "--param %.*s is given twice; write a list as NAME=1,2,3", (int)length,
                                *param);
                return false;
            }
        }
    }
    return true;
}

static bool is_count(const Command *command, const char *name, const char *value) {
    if (!value || g_ascii_string_to_unsigned(value, 10, 0, INT64_MAX, NULL, NULL))
        return true;
    command_misused(command, "%s must be a whole number from 0 up, not \"%s\"", name, value);
    return false;
}

bool request_flags_parse(Command *command, const GOptionEntry *own_options, const char *examples, RequestFlags *flags) {
    const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry options[] = {
        {"execute", 'e', 0, one, &flags->query, "An RVL query, in place of VIEW", "QUERY"},
        {"root", 0, 0, many, &flags->roots, "Read this tenant's rows; may be repeated", "ID"},
        {"all-roots", 0, 0, G_OPTION_ARG_NONE, &flags->all_roots, "Read every tenant's rows", NULL},
        {"columns", 'c', 0, many, &flags->columns, "Columns, each NAME or NAME:GRAIN (default all)", "COL,..."},
        {"param", 0, 0, many, &flags->params, "A parameter; a list is 1,2,3 or JSON, a DICT is JSON", "NAME=VALUE"},
        {"where", 0, 0, many, &flags->wheres, "A filter in RVL; may be repeated", "EXPR"},
        {"order", 0, 0, many, &flags->order, "Sort by these; -COL is descending", "COL,..."},
        {"limit", 0, 0, one, &flags->limit, "At most this many rows", "N"},
        {"offset", 0, 0, one, &flags->offset, "Skip this many rows", "N"},
        {"totals", 0, 0, G_OPTION_ARG_NONE, &flags->totals, "Add the measures over all rows", NULL},
        {"subtotals", 0, 0, G_OPTION_ARG_NONE, &flags->subtotals, "Add a row for each level of the dimensions", NULL},
        {"compare", 0, 0, one, &flags->compare, "Add the measures of an earlier period", "COL,SHIFT"},
        {"top", 0, 0, one, &flags->top, "Keep the N best values, and merge the rest", "COL,BY,N[,OTHER]"},
        {"fill", 0, 0, one, &flags->fill, "Add a row for each period that has none", "COL[,FROM[,TO]]"},
        {"time-zone", 0, 0, one, &flags->time_zone, "An IANA name (default UTC)", "ZONE"},
        {"week-start", 0, 0, one, &flags->week_start, "The default is monday", "monday|sunday"},
        {"numbers", 0, 0, one, &flags->numbers, "string puts every INT and DECIMAL in quotes in JSON", "string"},
        {"request", 0, 0, one, &flags->request_file, "Start from a JSON request; - is standard input", "FILE"},
        {0},
    };
    Syntax syntax = {"VIEW", 1, examples, {options, own_options}};
    if (!command_parse(command, &syntax))
        return false;
    if (!flags->query == !command->operands.count) {
        command_misused(command, "name a view, or give a query with -e%s", flags->query ? ", but not both" : "");
        return false;
    }
    return request_flags_are_utf8(command, options) && params_are_well_formed(command, flags->params) &&
           is_count(command, "--limit", flags->limit) && is_count(command, "--offset", flags->offset);
}

static Datum *read_request_file(Arena *arena, const char *path, Error *error) {
    bool is_standard_input = strcmp(path, "-") == 0;
    FILE *file = is_standard_input ? stdin : fopen(path, "rb");
    char *bytes = arena_alloc(arena, DATUM_MOST_BYTES + 1);
    size_t length = file ? fread(bytes, 1, DATUM_MOST_BYTES + 1, file) : 0;
    bool was_read = file && !ferror(file);
    if (!was_read)
        error_set(error, ERROR_REQUEST, "cannot read the request \"%s\": %s", path, g_strerror(errno));
    if (file && !is_standard_input)
        fclose(file);
    return was_read ? datum_parse(arena, is_standard_input ? "request" : path, (Text){bytes, length}, error) : NULL;
}

static void put_names(Arena *arena, Datum *fields, const char *key, char **values) {
    if (!values)
        return;
    Datum *list = datum_new(arena, DATUM_LIST, NULL);
    for (; *values; values++)
        params_append_split(arena, list, *values);
    datum_put(arena, fields, key, list);
}

static void put_scalar(Arena *arena, Datum *fields, const char *key, DatumKind kind, const char *text) {
    if (text)
        datum_put(arena, fields, key, datum_new(arena, kind, text));
}

/* "day,1 month" gives a member for each key. The last takes any further commas, and an empty piece is left out. */
static void put_object(Arena *arena, Datum *fields, const char *key, const char *text, const char *member_keys) {
    if (!text)
        return;
    g_auto(GStrv) keys = g_strsplit(member_keys, ",", -1);
    g_auto(GStrv) pieces = g_strsplit(text, ",", (int)g_strv_length(keys));
    Datum *object = datum_new(arena, DATUM_DICT, NULL);
    for (size_t i = 0; pieces[i]; i++)
        if (*g_strstrip(pieces[i]))
            put_scalar(arena, object, arena_strdup(arena, keys[i]), DATUM_TEXT, arena_strdup(arena, pieces[i]));
    datum_put(arena, fields, key, object);
}

/* Either flag replaces whatever the request file says of roots. */
static void put_roots(Arena *arena, Datum *fields, const RequestFlags *flags) {
    if (!flags->roots && !flags->all_roots)
        return;
    Datum *list = datum_new(arena, flags->roots ? DATUM_LIST : DATUM_NULL, NULL);
    for (char **root = flags->roots; root && *root; root++)
        LIST_PUSH(arena, list->members, datum_new(arena, DATUM_TEXT, *root));
    datum_put(arena, fields, "root", list);
    put_scalar(arena, fields, "all_roots", DATUM_BOOL, flags->all_roots ? "true" : "false");
}

static bool put_params(Arena *arena, Datum *fields, char **assignments, const AstView *view, Error *error) {
    Datum *params = datum_member(fields, "params");
    if (!assignments || (params && params->kind != DATUM_DICT && params->kind != DATUM_NULL))
        return true;
    if (!params || params->kind == DATUM_NULL)
        params = datum_new(arena, DATUM_DICT, NULL);
    for (; *assignments; assignments++) {
        size_t length = strcspn(*assignments, "=");
        const char *name = arena_strndup(arena, *assignments, length);
        Datum *value =
            params_read(arena, view, name, *assignments + length + 1, arena_printf(arena, "--param %s", name), error);
        if (!value)
            return false;
        datum_put(arena, params, name, value);
    }
    datum_put(arena, fields, "params", params);
    return true;
}

static bool put_flags(Arena *arena, Datum *fields, const RequestFlags *flags, const AstView *view, Error *error) {
    put_roots(arena, fields, flags);
    put_names(arena, fields, "columns", flags->columns);
    put_names(arena, fields, "order", flags->order);
    put_scalar(arena, fields, "limit", DATUM_TEXT, flags->limit);
    put_scalar(arena, fields, "offset", DATUM_TEXT, flags->offset);
    put_scalar(arena, fields, "totals", DATUM_BOOL, flags->totals ? "true" : NULL);
    put_scalar(arena, fields, "subtotals", DATUM_BOOL, flags->subtotals ? "true" : NULL);
    put_object(arena, fields, "compare", flags->compare, "column,shift");
    put_object(arena, fields, "top", flags->top, "column,by,n,other");
    put_object(arena, fields, "fill", flags->fill, "column,from,to");
    put_scalar(arena, fields, "time_zone", DATUM_TEXT, flags->time_zone);
    put_scalar(arena, fields, "week_start", DATUM_TEXT, flags->week_start);
    put_scalar(arena, fields, "numbers", DATUM_TEXT, flags->numbers);
    if (flags->defaults && !datum_member(fields, "root") && !datum_member(fields, "all_roots"))
        put_roots(arena, fields, flags->defaults);
    if (flags->defaults && !datum_member(fields, "time_zone"))
        put_scalar(arena, fields, "time_zone", DATUM_TEXT, flags->defaults->time_zone);
    return put_params(arena, fields, flags->params, view, error);
}

static bool add_rvl(Arena *arena, const RequestFlags *flags, Request *request, Error *error) {
    for (char **where = flags->wheres; where && *where; where++) {
        const AstExpr *condition = rvl_parse_expression(arena, "--where", text_of(*where), error);
        if (!condition)
            return false;
        LIST_PUSH(arena, request->wheres, condition);
    }
    if (flags->query)
        request->query = rvl_parse_query(arena, "-e", text_of(flags->query), error);
    return !flags->query || request->query;
}

bool request_flags_make_call(const Command *command, const RequestFlags *flags, const AstProject *project, Call *call,
                             Error *error) {
    Arena *arena = command->arena;
    const char *view = command->operands.count ? command->operands.items[0] : NULL;
    Datum *fields =
        flags->request_file ? read_request_file(arena, flags->request_file, error) : datum_new(arena, DATUM_DICT, NULL);
    if (!fields)
        return false;
    if (fields->kind == DATUM_DICT &&
        !put_flags(arena, fields, flags, view ? compiler_find_main(project, view) : NULL, error))
        return false;
    if (!call_read(fields, arena, call, error))
        return false;
    call->request.view = view;
    return add_rvl(arena, flags, &call->request, error);
}
