#include "views/describe/breaks.h"

#include "base/names.h"
#include "views/describe/contract.h"
#include "views/describe/views.h"

typedef struct {
    Arena *arena;
    const char *subject; /* `view "sales"` */
    StringList *breaks;
    json_t *old_params, *new_params;
} Review;

__attribute__((format(printf, 2, 3))) static void report(const Review *review, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *change = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    LIST_PUSH(review->arena, *review->breaks, arena_printf(review->arena, "%s%s", review->subject, change));
}

/* Empty if there is none. */
static const char *text_at(json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool is_set(json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static bool agree_on(json_t *a, json_t *b, const char *key) {
    return strcmp(text_at(a, key), text_at(b, key)) == 0;
}

/* What a caller sends matches in any case. What it reads must keep its spelling. */
typedef enum { SENT, READ } NameUse;

/* Among objects with a "name", or strings. */
static json_t *find_named(json_t *array, const char *name, NameUse use) {
    json_t *near = NULL, *member = NULL;
    size_t i = 0;
    json_array_foreach(array, i, member) {
        const char *own = json_is_string(member) ? json_string_value(member) : text_at(member, "name");
        if (names_equal(own, name))
            return member;
        if (use == SENT && names_match(own, name))
            near = member;
    }
    return near;
}

static void compare_roots(const Review *review, json_t *old, json_t *new) {
    if (json_is_null(new)) {
        if (!json_is_null(old))
            report(review, " no longer has a root, so every tenant gets the same rows");
        return;
    }
    if (is_set(new, "required") && !is_set(old, "required"))
        report(review, " now needs a root");
    else if (json_is_null(old))
        report(review, " now needs a root with some parameters");
    if (!json_is_null(old) && !agree_on(old, new, "type"))
        report(review, ": the root was %s, and is now %s", text_at(old, "type"), text_at(new, "type"));
}

static const char *type_of_param(json_t *param, Arena *arena) {
    const char *kind = text_at(param, "kind"), *type = text_at(param, "type");
    return !*type ? kind : strcmp(kind, "list") == 0 ? arena_printf(arena, "%s[]", type) : type;
}

/* Another tool may have saved 1.0 as 1. */
static bool are_same_value(json_t *a, json_t *b) {
    if (json_is_number(a) && json_is_number(b))
        return json_number_value(a) == json_number_value(b);
    if (!json_is_array(a) || !json_is_array(b) || json_array_size(a) != json_array_size(b))
        return a == b || json_equal(a, b);
    for (size_t i = 0; i < json_array_size(a); i++)
        if (!are_same_value(json_array_get(a, i), json_array_get(b, i)))
            return false;
    return true;
}

static const char *spell_default(json_t *param, Arena *arena) {
    json_t *value = json_object_get(param, "default");
    return value ? facts_spell(value, arena) : "not a constant";
}

static void compare_param(const Review *review, json_t *old, json_t *new) {
    Arena *arena = review->arena;
    const char *name = text_at(old, "name");
    if (!agree_on(old, new, "kind") || !agree_on(old, new, "type")) {
        report(review, ": parameter \"%s\" was %s, and is now %s", name, type_of_param(old, arena),
               type_of_param(new, arena));
        return;
    }
    if (!is_set(old, "required") && is_set(new, "required"))
        report(review, ": parameter \"%s\" is now required", name);
    else if (!is_set(old, "required") &&
             !are_same_value(json_object_get(old, "default"), json_object_get(new, "default")))
        report(review, ": the default of parameter \"%s\" was %s, and is now %s", name, spell_default(old, arena),
               spell_default(new, arena));
    json_t *choice = NULL;
    size_t i = 0;
    json_array_foreach(json_object_get(old, "choices"), i, choice) {
        if (!find_named(json_object_get(new, "choices"), json_string_value(choice), SENT))
            report(review, ": choice \"%s\" of parameter \"%s\" is gone", json_string_value(choice), name);
    }
}

static void compare_params(const Review *review) {
    json_t *olds = review->old_params, *news = review->new_params, *param = NULL;
    size_t i = 0;
    json_array_foreach(olds, i, param) {
        json_t *new = find_named(news, text_at(param, "name"), SENT);
        if (new)
            compare_param(review, param, new);
        else
            report(review, ": parameter \"%s\" is gone", text_at(param, "name"));
    }
    json_array_foreach(news, i, param) {
        if (is_set(param, "required") && !find_named(olds, text_at(param, "name"), SENT))
            report(review, ": parameter \"%s\" is new, and required", text_at(param, "name"));
    }
}

/* A name comes once for each type and kind that the parameters can give it. */
static json_t *find_column(json_t *columns, json_t *wanted) {
    json_t *column = NULL;
    size_t i = 0;
    json_array_foreach(columns, i, column) {
        if (agree_on(column, wanted, "name") && agree_on(column, wanted, "type") && agree_on(column, wanted, "kind"))
            return column;
    }
    return find_named(columns, text_at(wanted, "name"), READ);
}

static void compare_column(const Review *review, json_t *old, json_t *new) {
    const char *name = text_at(old, "name");
    if (!new) {
        report(review, ": column \"%s\" is gone", name);
        return;
    }
    if (!agree_on(old, new, "type"))
        report(review, ": column \"%s\" was %s, and is now %s", name, text_at(old, "type"), text_at(new, "type"));
    if (!agree_on(old, new, "kind"))
        report(review, ": column \"%s\" was a %s, and is now a %s", name, text_at(old, "kind"), text_at(new, "kind"));
    if (is_set(new, "conditional") && !is_set(old, "conditional"))
        report(review, ": column \"%s\" now depends on the parameters", name);
}

/* Rows are arrays, so a caller that names no columns may read them by position. Only columns that every request gets
 * have one. A column that is gone has been reported, and does not count as moving the others. */
static void compare_order(const Review *review, json_t *olds, json_t *news) {
    json_t *old = NULL;
    size_t i = 0, position = 0;
    json_array_foreach(olds, i, old) {
        json_t *kept = find_column(news, old), *there = NULL;
        if (!kept || is_set(old, "conditional") || is_set(kept, "conditional"))
            continue;
        do
            there = json_array_get(news, position++);
        while (is_set(there, "conditional") || is_set(find_column(olds, there), "conditional"));
        if (there != kept) {
            report(review, ": the default order of columns changed: \"%s\" now comes before \"%s\"",
                   text_at(there, "name"), text_at(old, "name"));
            return;
        }
    }
}

/* No caller of today gets the column that a parameter has just begun to offer, unless that is its default. */
static bool is_new_choice(const Review *review, const char *name) {
    json_t *param = NULL;
    size_t i = 0;
    json_array_foreach(review->new_params, i, param) {
        json_t *old = find_named(review->old_params, text_at(param, "name"), SENT);
        if (find_named(json_object_get(param, "choices"), name, SENT) &&
            !find_named(json_object_get(old, "choices"), name, SENT) && !names_match(text_at(param, "default"), name))
            return true;
    }
    return false;
}

static void compare_dimensions(const Review *review, json_t *olds, json_t *news) {
    json_t *column = NULL;
    size_t i = 0;
    bool has_measure = false;
    json_array_foreach(olds, i, column) {
        has_measure |= strcmp(text_at(column, "kind"), "measure") == 0;
    }
    json_array_foreach(news, i, column) {
        if (has_measure && strcmp(text_at(column, "kind"), "dimension") == 0 && !find_column(olds, column) &&
            !(is_set(column, "conditional") && is_new_choice(review, text_at(column, "name"))))
            report(review, ": dimension \"%s\" is new, and may split the rows of a request that names no columns",
                   text_at(column, "name"));
    }
}

static void compare_columns(const Review *review, json_t *old_result, json_t *new_result) {
    json_t *olds = json_object_get(old_result, "columns"), *news = json_object_get(new_result, "columns"), *old = NULL;
    size_t i = 0;
    json_array_foreach(olds, i, old) {
        compare_column(review, old, find_column(news, old));
    }
    compare_order(review, olds, news);
    compare_dimensions(review, olds, news);
}

static void compare_view(const Review *review, json_t *old, json_t *new) {
    if (!new || is_set(new, "broken")) {
        report(review, new ? " does not compile" : " is gone");
        return;
    }
    compare_roots(review, json_object_get(old, "root"), json_object_get(new, "root"));
    compare_params(review);
    compare_columns(review, old, new);
    json_t *output = NULL;
    size_t i = 0;
    json_array_foreach(json_object_get(old, "outputs"), i, output) {
        Review inner = *review;
        inner.subject = arena_printf(inner.arena, "%s: output \"%s\"", inner.subject, text_at(output, "name"));
        json_t *kept = find_named(json_object_get(new, "outputs"), text_at(output, "name"), READ);
        if (kept)
            compare_columns(&inner, output, kept);
        else
            report(&inner, " is gone");
    }
}

bool breaks_find(Coordinator *coordinator, const char *path, Arena *arena, StringList *breaks, Error *error) {
    json_auto_t *olds = contract_read(path, error);
    const Grant everything = {0};
    OutlineList outlines;
    if (!olds || !facts_of_views(coordinator, &everything, ARENA_NEW(arena, Errand), arena, &outlines, error))
        return false;
    json_auto_t *news = views_list(outlines, &everything);
    json_t *old = NULL;
    size_t i = 0;
    json_array_foreach(olds, i, old) {
        const char *name = text_at(old, "name");
        json_t *new = find_named(news, name, SENT);
        Review review = {arena, arena_printf(arena, "view \"%s\"", name), breaks, json_object_get(old, "params"),
                         json_object_get(new, "params")};
        /* One that was broken had no callers. */
        if (!is_set(old, "broken"))
            compare_view(&review, old, new);
    }
    return true;
}
