#include "compiler/vocabulary.h"

#include "base/functions/function.h"
#include "base/sql_text.h"
#include "compiler/bind/expression.h"
#include "compiler/window.h"

#include <glib.h>

/* Operators, and what the binder turns other syntax into. */
static bool is_internal(const char *name) {
    static const char *const names[] = {"cast", "like", "ilike", "add_interval", "at_most_one_row", NULL};
    return !g_ascii_isalpha(name[0]) || g_strv_contains(names, name) || g_str_has_prefix(name, "date_trunc_") ||
           g_str_has_prefix(name, "extract_") || g_str_has_suffix(name, "_folded");
}

static void add_once(Arena *arena, StringList *names, const char *name) {
    LIST_EACH(known, *names)
        if (strcmp(known, name) == 0)
            return;
    LIST_PUSH(arena, *names, name);
}

StringList vocabulary_functions(Arena *arena) {
    static const char *const special[] = {
        "coalesce",  "nullif",    "date_trunc", "extract",          "cardinality",       "concat_ws",
        "date_diff", "age_years", "age_months", "make_timestamptz", "json_extract_path", "json_extract_path_text",
        "date_bin",  "date_part"};
    StringList names = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(special); i++)
        add_once(arena, &names, special[i]);
    size_t count = 0;
    const Function *const *catalog = function_catalog(&count);
    for (size_t i = 0; i < count; i++)
        if (!is_internal(catalog[i]->name))
            add_once(arena, &names, catalog[i]->name);
    for (WindowFunction function = WINDOW_ROW_NUMBER; function < WINDOW_COUNT; function++)
        add_once(arena, &names, window_name(function));
    return names;
}

StringList vocabulary_aggregates(Arena *arena) {
    StringList names = {0};
    for (size_t i = 0; aggregate_spelling(i); i++)
        LIST_PUSH(arena, names, aggregate_spelling(i));
    LIST_PUSH(arena, names, "NONE");
    return names;
}

StringList vocabulary_signatures(Arena *arena, const char *function) {
    StringList signatures = {0};
    size_t count = 0;
    const Function *const *overloads = function_overloads(function, &count);
    for (size_t i = 0; i < count; i++) {
        StringList types = {0};
        for (size_t j = 0; j < overloads[i]->argument_count; j++)
            LIST_PUSH(arena, types, type_name(overloads[i]->arguments[j]));
        LIST_PUSH(arena, signatures,
                  arena_printf(arena, "%s(%s) %s", function, sql_joined(arena, types, ", "),
                               type_name(overloads[i]->result)));
    }
    return signatures;
}
