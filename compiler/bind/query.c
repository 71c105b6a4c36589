/* Queries by kind, and the expansion of templates. */
#include "base/names.h"
#include "compiler/bind/expression.h"
#include "compiler/bind/inputs.h"
#include "compiler/bind/parameters.h"
#include "compiler/bind/udf.h"
#include "compiler/model.h"
#include "compiler/shape/filtered.h"

#include <glib.h>

bool bind_view_part(Compilation *compilation, const Scope *scope, const AstBinding *binding, Relation *relation) {
    Scope *inner = arena_copy(compilation->arena, scope, sizeof *scope);
    const AstView *view = scope->view;
    inner->visible_bindings = binding ? (size_t)(binding - view->bindings.items) : view->bindings.count;
    return bind_query(compilation, inner, binding ? binding->query : view->result, relation);
}

static const AstBinding *find_binding(const Scope *scope, const char *name, size_t count) {
    const AstBinding *found = NULL;
    for (size_t i = 0; i < count; i++) {
        const AstBinding *binding = &scope->view->bindings.items[i];
        if (strcmp(binding->name.text, name) == 0 || (!found && names_match(binding->name.text, name)))
            found = binding;
    }
    return found;
}

static bool refuse_name(Compilation *compilation, const Scope *scope, AstName name) {
    Error *error = compilation->error;
    if (!is_free_of(compilation->model->project->fault, error))
        return false;
    error_at(error, name.place, ERROR_MODEL, "there is no table or view \"%s\"", name.text);
    if (scope->view && find_binding(scope, name.text, scope->view->bindings.count))
        return error_hint(error, "a named query can be used only after its own line, and recursion is not allowed");
    LIST_EACH(argument, scope->arguments)
        if (names_match(argument.name, name.text))
            return error_hint(error, "a parameter is written $%s", argument.name);
    if (names_match(name.text, "generate_series"))
        return error_hint(error, "for a run of days, write dates(first, last)");
    if (names_match(name.text, "lateral"))
        return error_hint(error, "RVL has no LATERAL: join, and keep each row's best matches with QUALIFY");
    NearestName nearest = {.wanted = name.text};
    const char *declared = model_nearest(compilation->model, name.text, false);
    if (declared)
        nearest_name_offer(&nearest, declared);
    for (size_t i = 0; scope->view && i < scope->visible_bindings; i++)
        nearest_name_offer(&nearest, scope->view->bindings.items[i].name.text);
    return nearest.best ? error_hint(error, "did you mean \"%s\"?", nearest.best)
                        : error_hint(error, "declare it: table %s from SOURCE.%s;", name.text, name.text);
}

static bool bind_view_call(Compilation *compilation, const Scope *scope, const AstView *view, const AstExpr *call,
                           Relation *relation) {
    if (!is_free_of(view->fault, compilation->error))
        return false;
    for (const Scope *outer = scope; outer; outer = outer->caller) {
        if (outer->view != view)
            continue;
        error_at(compilation->error, call->place, ERROR_MODEL, "the view \"%s\" uses itself", view->name.text);
        return error_hint(compilation->error, "recursion is not allowed: break the cycle");
    }
    const Scope *inner = scope_for_call(compilation, scope, view, call);
    return inner && bind_view_part(compilation, inner, NULL, relation);
}

static bool bind_reference(Compilation *compilation, const Scope *scope, const AstExpr *reference, Relation *relation) {
    AstName name = reference->name;
    if (reference->kind == AST_PARAMETER) {
        Argument argument;
        if (!parameter_find(compilation, scope, reference, &argument))
            return false;
        return argument.kind == AST_PARAM_TABLE
                   ? bind_query(compilation, argument.scope, argument.query, relation)
                   : error_at(compilation->error, reference->place, ERROR_MODEL, "$%s is not a TABLE", name.text);
    }
    if (reference->qualifier.text && reference->kind == AST_CALL)
        return bind_table_call(compilation, scope, reference, relation);
    if (reference->qualifier.text) {
        error_at(compilation->error, reference->place, ERROR_MODEL, "a query cannot read a source's table directly");
        return error_hint(compilation->error, "declare it, table %s from %s.%s; and use that name", name.text,
                          reference->qualifier.text, name.text);
    }
    const AstBinding *binding =
        reference->kind == AST_NAME ? find_binding(scope, name.text, scope->visible_bindings) : NULL;
    if (binding)
        return bind_view_part(compilation, scope, binding, relation);
    Declaration declaration = model_find(compilation->model, name.text);
    if (declaration.view)
        return bind_view_call(compilation, scope, declaration.view, reference, relation);
    if (!declaration.table && reference->kind == AST_CALL && names_match(name.text, "dates"))
        return bind_dates(compilation, scope, reference, relation);
    if (!declaration.table)
        return refuse_name(compilation, scope, name);
    if (reference->operands.count && !declaration.table->fault)
        return error_at(compilation->error, reference->place, ERROR_MODEL, "the table \"%s\" takes no arguments",
                        name.text);
    return bind_table(compilation, declaration.table, relation);
}

static bool bind_if(Compilation *compilation, const Scope *scope, const AstQuery *query, Relation *relation) {
    const Expr *condition = bind_as(compilation, &(Names){.scope = scope}, query->condition, TYPE_BOOL, "if");
    Value holds = {0};
    if (!condition)
        return false;
    if (input_is_open(compilation, condition))
        holds.integer = compilation->chooser->choose(compilation->chooser->context, query, 2) == 0;
    else if (!input_decide(compilation, condition, query->condition->place, &holds))
        return false;
    return bind_query(compilation, scope, query->branches.items[holds.is_null || !holds.integer], relation);
}

/* `filtered f` is read as FILTERED, even where a query has that name. */
static bool bind_filtered(Compilation *compilation, const Scope *scope, const AstQuery *query, Relation *relation) {
    if (bind_reference(compilation, scope, query->reference, relation))
        return take_filters(compilation, query->place, relation);
    Declaration namesake = model_find(compilation->model, "filtered");
    bool has_namesake = namesake.view || namesake.table || find_binding(scope, "filtered", scope->visible_bindings);
    const char *name = query->reference->name.text;
    const char *is_unknown = arena_printf(compilation->arena, "there is no table or view \"%s\"", name);
    return has_namesake && g_str_has_suffix(compilation->error->message, is_unknown) &&
           error_hint(compilation->error, "for an alias, write: filtered AS %s", name);
}

bool bind_query(Compilation *compilation, const Scope *scope, const AstQuery *query, Relation *relation) {
    bool bound = binder_descend(compilation, query->place);
    if (bound && query->kind == AST_QUERY_REFERENCE)
        bound = query->is_filtered ? bind_filtered(compilation, scope, query, relation)
                                   : bind_reference(compilation, scope, query->reference, relation);
    else if (bound)
        bound = (query->kind == AST_QUERY_SELECT ? bind_select
                 : query->kind == AST_QUERY_IF   ? bind_if
                                                 : bind_union)(compilation, scope, query, relation);
    compilation->nesting--;
    return bound;
}
