/* GET /v1/views. The schema "View" in api.json says what each field means. */
#include "views/describe/views.h"

static json_t *list_params(const AstView *view, const Grant *grant) {
    static const char *const kinds[] = {[AST_PARAM_SCALAR] = "scalar",
                                        [AST_PARAM_LIST] = "list",
                                        [AST_PARAM_DICT] = "dict",
                                        [AST_PARAM_COLUMN] = "column",
                                        [AST_PARAM_TABLE] = "table"};
    json_t *params = json_array();
    LIST_EACH(param, view->params) {
        if (facts_is_pinned(grant, &param))
            continue;
        bool is_typed = param.kind == AST_PARAM_SCALAR || param.kind == AST_PARAM_LIST;
        json_array_append_new(params, json_pack("{ss ss so* sb so* so* ss*}", "name", param.name.text, "kind",
                                                kinds[param.kind], "type",
                                                is_typed ? facts_type(param.type.type) : NULL, "required",
                                                facts_is_required(&param), "default", facts_default(&param), "choices",
                                                param.choices.count ? facts_choices(&param) : NULL, "doc", param.doc));
    }
    return params;
}

static json_t *list_grains(Type type) {
    json_t *grains = json_array();
    for (const char *const *grain = facts_grains(type); *grain; grain++)
        json_array_append_new(grains, json_string(*grain));
    return grains;
}

/* A request cannot shape an output, so its columns have no grains. */
static json_t *list_columns(const OutlineResult *result) {
    json_t *columns = json_array();
    LIST_EACH(known, result->columns) {
        const ResultColumn *column = &known.column;
        bool has_grains = !result->name && type_is_time(column->type);
        json_array_append_new(columns,
                              json_pack("{ss so ss so* so* ss*}", "name", column->name, "type",
                                        facts_type(column->type), "kind", column->is_measure ? "measure" : "dimension",
                                        "grains", has_grains ? list_grains(column->type) : NULL, "conditional",
                                        known.is_conditional ? json_true() : NULL, "doc", column->doc));
    }
    return columns;
}

static json_t *list_outputs(const Outline *outline) {
    json_t *outputs = json_array();
    LIST_EACH(binding, outline->view->bindings) {
        if (!binding.is_output || outline->is_broken)
            continue;
        const OutlineResult *result = &outline->results.items[1 + json_array_size(outputs)];
        json_array_append_new(outputs, json_pack("{ss ss* so}", "name", result->name, "doc", binding.doc, "columns",
                                                 list_columns(result)));
    }
    return outputs;
}

/* Why a view is broken is not said: a compile error may quote a stored value. */
static json_t *describe_view(const Outline *outline, const Grant *grant) {
    const AstView *view = outline->view;
    json_t *root = outline->root_type == TYPE_NULL ? json_null()
                                                   : json_pack("{so sb}", "type", facts_type(outline->root_type),
                                                               "required", outline->always_needs_root);
    return json_pack("{ss ss* so* so so so so}", "name", view->name.text, "doc", view->doc, "broken",
                     outline->is_broken ? json_true() : NULL, "root", root, "params", list_params(view, grant),
                     "columns", outline->is_broken ? json_array() : list_columns(&outline->results.items[0]), "outputs",
                     list_outputs(outline));
}

json_t *views_list(OutlineList outlines, const Grant *grant) {
    json_t *views = json_array();
    LIST_EACH(outline, outlines)
        json_array_append_new(views, describe_view(outline, grant));
    return views;
}

bool describe_views(Coordinator *coordinator, const Grant *grant, Errand *errand, Arena *arena, Buffer *buffer,
                    Error *error) {
    OutlineList outlines;
    if (!facts_of_views(coordinator, grant, errand, arena, &outlines, error))
        return false;
    facts_write(json_pack("{so}", "views", views_list(outlines, grant)), buffer);
    return true;
}
