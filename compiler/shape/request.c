#include "compiler/shape/request.h"

#include "compiler/bind/parameters.h"
#include "compiler/bind/setbacks.h"
#include "compiler/shape/answer.h"
#include "compiler/shape/compare.h"
#include "compiler/shape/filtered.h"
#include "compiler/shape/filters.h"

/* An output, or with NULL the `return` or the request's own query. */
static bool bind_part(Compilation *compilation, const Scope *scope, const AstBinding *output, Relation *relation) {
    compilation->is_in_output = output != NULL;
    compilation->known_subqueries.count = 0;
    return scope->view ? bind_view_part(compilation, scope, output, relation)
                       : bind_query(compilation, scope, compilation->request->query, relation);
}

static bool add_earlier_period(Compilation *compilation, const Scope *scope, Relation *view) {
    Relation earlier;
    compilation->shift = compare_shift(compilation, view);
    scope = compilation->shift ? compare_scope(compilation, scope, view, compilation->shift) : NULL;
    bool is_added = scope && bind_part(compilation, scope, NULL, &earlier) && compare_unite(compilation, earlier, view);
    compilation->shift = NULL;
    return is_added;
}

/* The outputs are bound before the answer is shaped, since a filter may be meant for them alone. */
static bool bind_main(Compilation *compilation, const Scope *scope) {
    Relation view;
    if (!scope || !list_request_filters(compilation) || !bind_part(compilation, scope, NULL, &view) ||
        (recall_filters(compilation, view.fields) && !bind_part(compilation, scope, NULL, &view)) ||
        (compilation->request->compare.column && !add_earlier_period(compilation, scope, &view)))
        return false;
    size_t binding_count = scope->view ? scope->view->bindings.count : 0;
    Relation *outputs = ARENA_ARRAY(compilation->arena, Relation, binding_count);
    for (size_t i = 0; i < binding_count; i++) {
        const AstBinding *binding = &scope->view->bindings.items[i];
        if (binding->is_output && !bind_part(compilation, scope, binding, &outputs[i]))
            return false;
    }
    /* A measure may name a dimension that the view hides, and then no request can select it. */
    if (!add_answer(compilation, view))
        return compilation->chooser && scope->view && error_locate(compilation->error, scope->view->name.place);
    for (size_t i = 0; i < binding_count; i++)
        if (outputs[i].rel && !add_output(compilation, scope->view->bindings.items[i].name, &outputs[i]))
            return false;
    return true;
}

static const AstView *find_main(Compilation *compilation, const char *name) {
    Declaration declaration = model_find(compilation->model, name);
    if (declaration.view && declaration.view->is_main)
        return declaration.view;
    const char *nearest = model_nearest(compilation->model, name, true);
    error_set(compilation->error, ERROR_UNKNOWN_VIEW, "there is no main \"%s\"", name);
    if (declaration.view || declaration.table)
        error_hint(compilation->error, "only a main can be called: declare one that reads it");
    else if (nearest)
        error_hint(compilation->error, "did you mean \"%s\"?", nearest);
    return NULL;
}

bool bind_request(Compilation *compilation) {
    const Request *request = compilation->request;
    if (request->root && request->all_roots)
        return error_set(compilation->error, ERROR_REQUEST, "give either root or all_roots, not both");
    if (!request->query) {
        const AstView *view = find_main(compilation, request->view);
        return view && bind_main(compilation, scope_for_request(compilation, view));
    }
    if (request->params && request->params->members.count)
        return error_set(compilation->error, ERROR_PARAMETER,
                         "only a main has parameters: write the values in the query");
    return bind_main(compilation, &(Scope){0});
}

bool is_checked_where_called(const AstView *view) {
    LIST_EACH(param, view->params)
        if (param.kind == AST_PARAM_TABLE || (param.kind == AST_PARAM_COLUMN && !param.choices.count))
            return true;
    return false;
}

bool bind_for_check(Compilation *compilation, Declaration declaration) {
    Relation relation;
    const AstView *view = declaration.view;
    if (!view)
        return bind_table(compilation, declaration.table, &relation);
    if (!is_free_of(view->fault, compilation->error))
        return false;
    if (is_checked_where_called(view))
        return true;
    const Scope *scope = scope_for_request(compilation, view);
    if (!scope)
        return false;
    bool is_bound = view->is_main ? bind_main(compilation, scope) : bind_view_part(compilation, scope, NULL, &relation);
    if (!is_bound && !setback_is_kept(compilation))
        return false;
    for (size_t i = 0; i < view->bindings.count; i++)
        if (!(view->bindings.items[i].is_output && is_bound) &&
            !bind_view_part(compilation, scope, &view->bindings.items[i], &relation) && !setback_is_kept(compilation))
            return false;
    return setbacks_are_none_since(compilation, 0);
}
