#include "views/describe/facts.h"

#include "base/cancellation.h"
#include "base/names.h"
#include "views/session.h"

#include <float.h>

enum { MOST_LOOKS = 5 };

typedef LIST(const AstView *) ViewList;

static bool look(Session *session, ViewList views, OutlineList *outlines, Error *error) {
    Coordinator *coordinator = session->coordinator;
    session->scans_everything = true;
    *outlines = (OutlineList){0};
    LIST_EACH(view, views) {
        const Outline *outline = outline_of(coordinator->model, &session->catalog, view, session->arena, error);
        if (!outline || !may_go_on(session->errand->cancelled, error))
            return false;
        LIST_PUSH(session->arena, *outlines, outline);
    }
    return !reading_was_stale(session->reading, error);
}

static bool outline_all(Coordinator *coordinator, ViewList views, Errand *errand, Arena *arena, OutlineList *outlines,
                        Error *error) {
    ReadingTerms *terms = ARENA_NEW(arena, ReadingTerms);
    *terms = (ReadingTerms){.asked_at = g_get_monotonic_time(), .cancelled = errand->cancelled};
    for (int attempt = 1; attempt <= MOST_LOOKS; attempt++) {
        Session *session = session_begin(coordinator, arena_new());
        session->errand = errand;
        reading_set_terms(session->reading, terms);
        if (look(session, views, outlines, error)) {
            arena_adopt(arena, session->arena);
            return true;
        }
        arena_free(session->arena);
        if (error->code != ERROR_SCHEMA_CHANGED)
            break;
    }
    return false;
}

bool facts_of_views(Coordinator *coordinator, const Grant *grant, Errand *errand, Arena *arena, OutlineList *outlines,
                    Error *error) {
    ViewList shown = {0};
    LIST_EACH(view, coordinator->project.views)
        if (view->is_main && grant_shows_view(grant, &coordinator->project, view))
            LIST_PUSH(arena, shown, view);
    return outline_all(coordinator, shown, errand, arena, outlines, error);
}

const Outline *facts_of_view(Coordinator *coordinator, const AstView *view, Errand *errand, Arena *arena,
                             Error *error) {
    OutlineList outlines;
    return outline_all(coordinator, (ViewList){&view, 1, 1}, errand, arena, &outlines, error) ? outlines.items[0]
                                                                                              : NULL;
}

bool facts_is_pinned(const Grant *grant, const AstParam *param) {
    for (size_t i = 0; grant->params && i < grant->params->members.count; i++)
        if (names_match(grant->params->members.items[i]->key, param->name.text))
            return true;
    return false;
}

bool facts_is_required(const AstParam *param) {
    return !param->fallback && param->kind != AST_PARAM_DICT;
}

/* A string, where a JSON reader might round it. */
static json_t *number_of(const char *text) {
    json_t *number = strlen(text) <= DBL_DIG ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    return number ? number : json_string(text);
}

static json_t *literal_of(const AstExpr *expr);

static json_t *collection_of(const AstExpr *expr) {
    json_t *all = expr->kind == AST_LIST ? json_array() : json_object();
    LIST_EACH(operand, expr->operands) {
        json_t *member = literal_of(operand);
        if (!member) {
            json_decref(all);
            return NULL;
        }
        if (expr->kind == AST_LIST)
            json_array_append_new(all, member);
        else
            json_object_set_new(all, expr->names.items[operand_index].text, member);
    }
    return all;
}

static json_t *literal_of(const AstExpr *expr) {
    switch (expr->kind) {
    case AST_NULL:
        return json_null();
    case AST_BOOL:
        return json_boolean(expr->text[0] == 't');
    case AST_NUMBER:
        return number_of(expr->text);
    case AST_STRING:
        return json_string(expr->text);
    case AST_CAST:
        return type_is_time(expr->type.type) && expr->operands.items[0]->kind == AST_STRING
                   ? literal_of(expr->operands.items[0])
                   : NULL;
    case AST_LIST:
    case AST_DICT:
        return collection_of(expr);
    default:
        return NULL;
    }
}

json_t *facts_default(const AstParam *param) {
    const AstExpr *fallback = param->fallback;
    if (!fallback)
        return NULL;
    LIST_EACH(choice, param->choices)
        if ((fallback->kind == AST_NAME && names_match(choice.text, fallback->name.text)) ||
            (fallback->kind == AST_STRING && names_match(choice.text, fallback->text)))
            return json_string(choice.text);
    json_t *value = literal_of(fallback);
    /* `(5)` is a list of one. */
    bool is_lone = value && param->kind == AST_PARAM_LIST && !json_is_array(value) && !json_is_null(value);
    return is_lone ? json_pack("[o]", value) : value;
}

json_t *facts_choices(const AstParam *param) {
    json_t *choices = json_array();
    LIST_EACH(choice, param->choices)
        json_array_append_new(choices, json_string(choice.text));
    return choices;
}

const char *const *facts_grains(Type type) {
    static const char *const grains[] = {"minute", "hour", "day", "week", "month", "quarter", "year", NULL};
    return &grains[!type_is_time(type) ? G_N_ELEMENTS(grains) - 1 : type == TYPE_DATE ? 2 : 0];
}

json_t *facts_type(Type type) {
    g_autofree char *name = g_ascii_strdown(type_name(type), -1);
    return json_string(name);
}

static int add_bytes(const char *bytes, size_t length, void *buffer) {
    buffer_add_text(buffer, (Text){bytes, length});
    return 0;
}

const char *facts_spell(const json_t *value, Arena *arena) {
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG));
    arena_on_free(arena, free, text);
    return text;
}

void facts_write(json_t *document, Buffer *buffer) {
    json_dump_callback(document, add_bytes, buffer, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG));
    buffer_add_byte(buffer, '\n');
    json_decref(document);
}
