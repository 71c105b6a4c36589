#include "compiler/bind/parameters.h"

#include "base/names.h"
#include "compiler/bind/coerce.h"
#include "compiler/bind/expression.h"
#include "compiler/bind/inputs.h"

static const char *const kind_names[] = {
    [AST_PARAM_SCALAR] = "one value", [AST_PARAM_LIST] = "a list",   [AST_PARAM_DICT] = "a dictionary",
    [AST_PARAM_COLUMN] = "a column",  [AST_PARAM_TABLE] = "a table",
};

const char *parameter_label(Compilation *compilation, const char *name) {
    return arena_printf(compilation->arena, "the parameter \"%s\"", name);
}

/* A value inside a request's dictionary has the type that it is spelled in. */
static bool argument_of_datum(Compilation *compilation, const Datum *datum, Argument *argument) {
    if (datum->kind == DATUM_LIST || datum->kind == DATUM_DICT) {
        argument->kind = datum->kind == DATUM_LIST ? AST_PARAM_LIST : AST_PARAM_DICT;
        argument->datum = datum;
        return true;
    }
    unsigned classes = datum_classes(datum);
    Type number = classes == CLASS_INTEGER ? TYPE_INT : classes == CLASS_DECIMAL ? TYPE_DECIMAL : TYPE_FLOAT;
    Slot slot = {.type = datum->kind == DATUM_BOOL     ? TYPE_BOOL
                         : datum->kind == DATUM_NUMBER ? number
                                                       : TYPE_TEXT,
                 .is_literal = datum->kind == DATUM_TEXT,
                 .is_typed_by_request = true,
                 .label = parameter_label(compilation, argument->name),
                 .code = ERROR_PARAMETER};
    if (datum->kind != DATUM_NULL)
        argument->scalar = input_expr(compilation, slot, datum);
    return argument->scalar != NULL;
}

static bool find_member(Compilation *compilation, Argument dictionary, const char *key, Argument *member) {
    *member = (Argument){.name = arena_printf(compilation->arena, "%s.%s", dictionary.name, key),
                         .scalar = expr_null(compilation->arena, TYPE_NULL)};
    if (dictionary.kind != AST_PARAM_DICT)
        return true;
    const Datum *found = NULL;
    for (size_t i = 0; dictionary.datum && i < dictionary.datum->members.count; i++) {
        const Datum *candidate = dictionary.datum->members.items[i];
        if (strcmp(candidate->key, key) == 0 || (!found && names_match(candidate->key, key)))
            found = candidate;
    }
    LIST_EACH(candidate, dictionary.members)
        if (names_match(candidate.name, key))
            *member = candidate;
    return !found || argument_of_datum(compilation, found, member);
}

bool parameter_find(Compilation *compilation, const Scope *scope, const AstExpr *reference, Argument *argument) {
    const char *name = reference->name.text;
    NearestName nearest = {.wanted = name};
    LIST_EACH(candidate, scope->arguments) {
        if (!names_match(candidate.name, name))
            continue;
        *argument = candidate;
        if (reference->names.count && candidate.kind != AST_PARAM_DICT)
            return error_at(compilation->error, reference->place, ERROR_MODEL, "$%s is %s, and only a DICT has members",
                            name, kind_names[candidate.kind]);
        LIST_EACH(step, reference->names)
            if (!find_member(compilation, *argument, step.text, argument))
                return false;
        return true;
    }
    LIST_EACH(candidate, scope->arguments)
        nearest_name_offer(&nearest, candidate.name);
    error_at(compilation->error, reference->place, ERROR_MODEL, "there is no parameter $%s", name);
    return nearest.best ? error_hint(compilation->error, "did you mean $%s?", nearest.best)
                        : error_hint(compilation->error, "declare it, with its type, after the view's name");
}

bool argument_of(Compilation *compilation, const Scope *scope, const AstExpr *expr, Argument *argument) {
    Names names = {.scope = scope};
    if (expr->kind == AST_PARAMETER)
        return parameter_find(compilation, scope, expr, argument);
    *argument = (Argument){.name = ""};
    if (expr->kind == AST_LIST) {
        argument->kind = AST_PARAM_LIST;
        return bind_each(compilation, &names, expr->operands, &argument->elements);
    }
    if (expr->kind != AST_DICT) {
        argument->scalar = bind_expr(compilation, &names, expr);
        return argument->scalar != NULL;
    }
    argument->kind = AST_PARAM_DICT;
    LIST_EACH(operand, expr->operands) {
        Argument member;
        if (!argument_of(compilation, scope, operand, &member))
            return false;
        member.name = expr->names.items[operand_index].text;
        LIST_PUSH(compilation->arena, argument->members, member);
    }
    return true;
}

static const AstExpr *name_expr(Compilation *compilation, AstName name) {
    AstExpr *expr = ARENA_NEW(compilation->arena, AstExpr);
    *expr = (AstExpr){.kind = AST_NAME, .place = name.place, .name = name};
    return expr;
}

static bool choose_column(Compilation *compilation, const AstParam *param, const char *name, Place place,
                          Argument *argument) {
    const char *listed = "";
    LIST_EACH(choice, param->choices) {
        if (names_match(choice.text, name)) {
            argument->column = name_expr(compilation, choice);
            return true;
        }
        listed = arena_printf(compilation->arena, "%.400s%s%s", listed, choice_index ? ", " : "", choice.text);
    }
    error_at(compilation->error, place, place.file ? ERROR_MODEL : ERROR_PARAMETER,
             "the parameter \"%s\" cannot be \"%s\"", param->name.text, name);
    return error_hint(compilation->error, "it is one of %s", listed);
}

static bool refuse_kind(Compilation *compilation, const AstParam *param, Place place) {
    return error_at(compilation->error, place, place.file ? ERROR_MODEL : ERROR_PARAMETER,
                    "the parameter \"%s\" takes %s", param->name.text, kind_names[param->kind]);
}

static bool pass_column(Compilation *compilation, const Scope *scope, const AstParam *param, const AstExpr *expr,
                        Argument *argument) {
    if (expr->kind == AST_PARAMETER && !parameter_find(compilation, scope, expr, argument))
        return false;
    if (expr->kind == AST_NAME || expr->kind == AST_STRING)
        argument->column = expr->kind == AST_NAME ? expr : name_expr(compilation, (AstName){expr->text, expr->place});
    if (!argument->column)
        return refuse_kind(compilation, param, expr->place);
    return !param->choices.count ||
           choose_column(compilation, param, argument->column->name.text, expr->place, argument);
}

static bool pass_table(Compilation *compilation, const Scope *scope, const AstParam *param, const AstExpr *expr,
                       Argument *argument) {
    AstQuery *reference = ARENA_NEW(compilation->arena, AstQuery);
    *reference = (AstQuery){.kind = AST_QUERY_REFERENCE, .place = expr->place, .reference = (AstExpr *)expr};
    argument->query = expr->kind == AST_QUERY ? expr->query : reference;
    argument->scope = arena_copy(compilation->arena, scope, sizeof *scope);
    return expr->kind == AST_QUERY || expr->kind == AST_NAME || expr->kind == AST_CALL || expr->kind == AST_PARAMETER ||
           refuse_kind(compilation, param, expr->place);
}

static bool pass_value(Compilation *compilation, const Scope *scope, const AstParam *param, const AstExpr *expr,
                       Argument *argument) {
    if (!argument_of(compilation, scope, expr, argument))
        return false;
    const char *label = parameter_label(compilation, param->name.text);
    if (argument->kind == AST_PARAM_SCALAR && param->kind != AST_PARAM_SCALAR) {
        argument->is_null = expr_is_null_constant(argument->scalar);
        /* `(5)` is a list of one. */
        if (param->kind == AST_PARAM_LIST && !argument->is_null)
            LIST_PUSH(compilation->arena, argument->elements, argument->scalar);
        if (param->kind == AST_PARAM_LIST || argument->is_null)
            argument->kind = param->kind;
    }
    if (argument->kind != param->kind)
        return refuse_kind(compilation, param, expr->place);
    if (param->kind == AST_PARAM_SCALAR) {
        argument->scalar = shown_as_decimal(
            compilation->arena, coerce(compilation, argument->scalar, param->type.type, expr->place, label));
        return argument->scalar != NULL;
    }
    if (param->kind == AST_PARAM_DICT)
        return true;
    Type common = TYPE_NULL;
    if (!common_type(argument->element_type, param->type.type, &common) || common != param->type.type)
        return error_at(compilation->error, expr->place, ERROR_MODEL, "%s must be %s[], not %s[]", label,
                        type_name(param->type.type), type_name(argument->element_type));
    argument->element_type = common;
    LIST_DETACH(compilation->arena, argument->elements);
    LIST_EACH(element, argument->elements) {
        argument->elements.items[element_index] = coerce(compilation, element, common, expr->place, label);
        if (!argument->elements.items[element_index])
            return false;
    }
    return true;
}

static bool pass(Compilation *compilation, const Scope *scope, const AstParam *param, const AstExpr *expr,
                 Argument *argument) {
    return (param->kind == AST_PARAM_TABLE    ? pass_table
            : param->kind == AST_PARAM_COLUMN ? pass_column
                                              : pass_value)(compilation, scope, param, expr, argument);
}

static bool pass_datum(Compilation *compilation, const AstParam *param, const Datum *datum, Argument *argument) {
    Slot slot = {
        .type = param->type.type, .label = parameter_label(compilation, param->name.text), .code = ERROR_PARAMETER};
    if (param->kind == AST_PARAM_SCALAR) {
        argument->scalar = input_expr(compilation, slot, datum);
        return argument->scalar != NULL;
    }
    if (param->kind == AST_PARAM_COLUMN) {
        if (datum->kind != DATUM_TEXT)
            return refuse_kind(compilation, param, (Place){0});
        input_pin(compilation, datum);
        return choose_column(compilation, param, datum->text, (Place){0}, argument);
    }
    argument->is_null = datum->kind == DATUM_NULL;
    argument->element_type = param->type.type;
    if (argument->is_null)
        return true;
    argument->datum = datum;
    if (datum->kind != (param->kind == AST_PARAM_LIST ? DATUM_LIST : DATUM_DICT))
        return refuse_kind(compilation, param, (Place){0});
    slot.kind = SLOT_LIST;
    slot.classes = CLASS_ANY;
    return param->kind == AST_PARAM_DICT || input_slot(compilation, slot, datum) != NO_SLOT;
}

static bool pass_default(Compilation *compilation, const Scope *scope, const AstParam *param, Place place,
                         Argument *argument) {
    if (param->fallback)
        return pass(compilation, scope, param, param->fallback, argument);
    argument->is_null = true;
    return param->kind == AST_PARAM_DICT ||
           error_at(compilation->error, place, place.file ? ERROR_MODEL : ERROR_PARAMETER,
                    "\"%s\" needs the parameter \"%s\", which has no default", scope->view->name.text,
                    param->name.text);
}

static bool pass_open(Compilation *compilation, const Scope *scope, const AstParam *param, Argument *argument) {
    Argument fallback = {0};
    if (param->fallback && !pass(compilation, scope, param, param->fallback, &fallback))
        return false;
    if (param->kind == AST_PARAM_COLUMN) {
        size_t way = compilation->chooser->choose(compilation->chooser->context, param, param->choices.count);
        argument->column = name_expr(compilation, param->choices.items[way]);
        return true;
    }
    Datum *open = ARENA_NEW(compilation->arena, Datum);
    open->kind = param->kind == AST_PARAM_LIST ? DATUM_LIST : DATUM_NULL;
    return pass_datum(compilation, param, open, argument);
}

static size_t find_param(Compilation *compilation, const AstView *view, const char *name, Place place) {
    NearestName nearest = {.wanted = name};
    LIST_EACH(param, view->params)
        if (names_match(param.name.text, name))
            return param_index;
    LIST_EACH(param, view->params)
        nearest_name_offer(&nearest, param.name.text);
    error_at(compilation->error, place, place.file ? ERROR_MODEL : ERROR_PARAMETER, "\"%s\" has no parameter \"%s\"",
             view->name.text, name);
    if (nearest.best)
        error_hint(compilation->error, "did you mean \"%s\"?", nearest.best);
    return SIZE_MAX;
}

static bool note_given(Compilation *compilation, const AstView *view, const void **given, size_t position,
                       const void *value, Place place) {
    if (position == SIZE_MAX)
        return false;
    if (position >= view->params.count)
        return error_at(compilation->error, place, ERROR_MODEL, "too many arguments: \"%s\" takes %zu", view->name.text,
                        view->params.count);
    if (given[position])
        return error_at(compilation->error, place, place.file ? ERROR_MODEL : ERROR_PARAMETER,
                        "the parameter \"%s\" is given twice", view->params.items[position].name.text);
    given[position] = value;
    return true;
}

/* With a caller, `given` holds expressions; without, data. A default may name the parameters before it. */
static const Scope *fill_scope(Compilation *compilation, const Scope *caller, const AstView *view, const void **given,
                               Place place) {
    Scope *scope = ARENA_NEW(compilation->arena, Scope);
    *scope = (Scope){.view = view, .caller = caller};
    for (size_t i = 0; i < view->params.count; i++) {
        const AstParam *param = &view->params.items[i];
        Argument argument = {0};
        bool passed = given[i] && caller                ? pass(compilation, caller, param, given[i], &argument)
                      : given[i]                        ? pass_datum(compilation, param, given[i], &argument)
                      : compilation->chooser && !caller ? pass_open(compilation, scope, param, &argument)
                                                        : pass_default(compilation, scope, param, place, &argument);
        if (!passed)
            return NULL;
        argument.name = param->name.text;
        argument.kind = param->kind;
        LIST_PUSH(compilation->arena, scope->arguments, argument);
    }
    return scope;
}

const Scope *scope_for_call(Compilation *compilation, const Scope *caller, const AstView *view, const AstExpr *call) {
    const void **given = ARENA_ARRAY(compilation->arena, const void *, view->params.count);
    LIST_EACH(operand, call->operands) {
        AstName name = call->names.items[operand_index];
        size_t position = name.text ? find_param(compilation, view, name.text, name.place) : operand_index;
        if (!note_given(compilation, view, given, position, operand, operand->place))
            return NULL;
    }
    return fill_scope(compilation, caller, view, given, call->place);
}

const Scope *scope_for_request(Compilation *compilation, const AstView *view) {
    const void **given = ARENA_ARRAY(compilation->arena, const void *, view->params.count);
    const Datum *params = compilation->request->params;
    for (size_t i = 0; params && i < params->members.count; i++) {
        const Datum *member = params->members.items[i];
        size_t position = find_param(compilation, view, member->key, (Place){0});
        if (!note_given(compilation, view, given, position, member, (Place){0}))
            return NULL;
    }
    return fill_scope(compilation, NULL, view, given, (Place){0});
}
