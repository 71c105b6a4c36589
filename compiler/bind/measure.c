/* `e AGGREGATE f` */
#include "base/names.h"
#include "compiler/bind/coerce.h"
#include "compiler/bind/expression.h"
#include "compiler/bind/home.h"
#include "compiler/bind/inputs.h"
#include "compiler/bind/states.h"
#include "compiler/bind/udf.h"

#include <glib.h>

typedef enum { TAKES_ANY, TAKES_NUMBERS, TAKES_BOOLS } Taking;

typedef struct {
    const char *name;
    AggregateFunction function;
    Taking takes;
    bool repeats_matter, is_average;
    StatisticKind statistic; /* of a fold */
} Spelled;

static const Spelled functions[] = {
    {"SUM", AGGREGATE_SUM, TAKES_NUMBERS, .repeats_matter = true},
    {"COUNT", AGGREGATE_COUNT, .repeats_matter = true},
    {"AVG", AGGREGATE_SUM, TAKES_NUMBERS, true, .is_average = true},
    {"COUNT DISTINCT", .function = AGGREGATE_COUNT_DISTINCT},
    {"MIN", .function = AGGREGATE_MIN},
    {"MAX", .function = AGGREGATE_MAX},
    {"EVERY", AGGREGATE_MIN, .takes = TAKES_BOOLS},
    {"ANY", AGGREGATE_MAX, .takes = TAKES_BOOLS},
    {"STDDEV", AGGREGATE_FOLD, TAKES_NUMBERS, true, .statistic = STATISTIC_STDDEV},
    {"MEDIAN", AGGREGATE_FOLD, TAKES_NUMBERS, true, .statistic = STATISTIC_PERCENTILE},
    {"PERCENTILE", AGGREGATE_FOLD, TAKES_NUMBERS, true, .statistic = STATISTIC_PERCENTILE},
    {"LAST BY", AGGREGATE_FOLD, .statistic = STATISTIC_LAST},
};

const char *aggregate_spelling(size_t position) {
    return position < G_N_ELEMENTS(functions) ? functions[position].name : NULL;
}

static const Spelled *find_function(Compilation *compilation, const AstExpr *expr) {
    AstName name = expr->name;
    bool lacks_argument = !expr->subject && (names_match(name.text, "PERCENTILE") || names_match(name.text, "LAST BY"));
    for (size_t i = 0; i < G_N_ELEMENTS(functions) && !lacks_argument; i++)
        if (names_match(functions[i].name, name.text))
            return &functions[i];
    error_at(compilation->error, name.place, ERROR_MODEL, "there is no aggregate \"%s\"", name.text);
    error_hint(compilation->error, "the aggregates are SUM, COUNT, COUNT DISTINCT, MIN, MAX, AVG, STDDEV, MEDIAN, "
                                   "PERCENTILE(p), ANY, EVERY, LAST BY k, NONE and SOURCE.NAME for a UDF");
    return NULL;
}

static bool is_sum_or_count(const Expr *expr) {
    bool is_counted = expr->kind == EXPR_COALESCE;
    const Column *value = expr_as_column(is_counted ? expr->operands.items[0] : expr);
    return value && value->lineage->state && value->lineage->function == (is_counted ? AGGREGATE_COUNT : AGGREGATE_SUM);
}

/* NULL if it has none. */
static const char *written_name(const AstExpr *operand) {
    if (operand->kind == AST_FILTER)
        return written_name(operand->operands.items[0]);
    return operand->kind == AST_NAME ? operand->name.text : NULL;
}

static const char *describe_operand(Arena *arena, const AstExpr *aggregate) {
    const char *name = written_name(aggregate->operands.items[0]);
    return name ? arena_printf(arena, "\"%s\"", name) : "what stands before AGGREGATE";
}

static const Expr *check_argument(Compilation *compilation, const AstExpr *expr, const Spelled *spelled,
                                  const Expr *argument) {
    if (spelled->takes == TAKES_BOOLS)
        return coerce(compilation, argument, TYPE_BOOL, expr->place,
                      arena_printf(compilation->arena, "what stands under %s", spelled->name));
    if (argument->type == TYPE_NULL)
        return expr_null(compilation->arena, spelled->takes == TAKES_NUMBERS ? TYPE_INT : TYPE_TEXT);
    if (spelled->takes == TAKES_ANY)
        return argument;
    if (!type_is_number(argument->type)) {
        error_at(compilation->error, expr->place, ERROR_MODEL, "%s needs numbers, and %s is %s", spelled->name,
                 describe_operand(compilation->arena, expr), type_name(argument->type));
        error_hint(compilation->error, "convert it with CAST, or set its type in its table's braces");
        explain_wrong_type(compilation, EXPRS(argument));
        return NULL;
    }
    /* A cast makes a new value, even one to the type that the sum has already. */
    bool is_cast = expr->operands.items[0]->kind == AST_CAST;
    if (spelled->function != AGGREGATE_SUM || spelled->is_average || expr->names.count || is_cast ||
        !is_sum_or_count(argument))
        return argument;
    error_at(compilation->error, expr->place, ERROR_MODEL, "%s is already a measure that adds up",
             describe_operand(compilation->arena, expr));
    error_hint(compilation->error, "drop AGGREGATE SUM");
    return NULL;
}

/* Errors may show it, so it must not look like a column that the view lacks. */
static const char *name_for(Arena *arena, const AstExpr *aggregate) {
    const AstExpr *operand = aggregate->operands.items[0];
    const char *name = operand->kind == AST_STAR ? "count" : written_name(operand);
    return name ? name : arena_printf(arena, "... AGGREGATE %s", aggregate->name.text);
}

static const Expr *bind_udf_aggregate(Compilation *compilation, const Names *names, const AstExpr *expr) {
    const AstExpr *operand = expr->operands.items[0];
    Names inner = on_from_rows(names);
    const Udf *udf = udf_find(compilation, expr, UDF_AGGREGATE);
    const Expr *argument =
        udf ? udf_argument(compilation, udf, 0, bind_expr(compilation, &inner, operand), operand->place) : NULL;
    RelList home = {0};
    if (!argument || !find_home(compilation, names->from, expr, argument, true, &home))
        return NULL;
    Site site = choose_site(compilation, names, home, name_for(compilation->arena, expr), &argument);
    Arena *arena = compilation->arena;
    const Column *state = new_fold_state(compilation, &site, &udf->function, argument, NULL);
    ExprList once = EXPRS(expr_column(arena, state->lineage->counted), expr_integer(arena, TYPE_INT, 1));
    return new_fold_value(compilation, &site, state, expr_call(arena, &udf->function, once));
}

/* Equal statistics are one function, so that the sides of a union agree. */
static const Function *statistic_function(Compilation *compilation, const Spelled *spelled, const Expr *fraction) {
    LIST_EACH(known, compilation->statistics)
        if (known->kind == spelled->statistic && (!fraction || expr_equal(known->fraction, fraction)))
            return &known->function;
    Statistic *statistic = ARENA_NEW(compilation->arena, Statistic);
    *statistic = (Statistic){{.name = spelled->name}, spelled->statistic, fraction};
    LIST_PUSH(compilation->arena, compilation->statistics, statistic);
    return &statistic->function;
}

static const Expr *bind_fraction(Compilation *compilation, const Names *names, const AstExpr *written) {
    Arena *arena = compilation->arena;
    if (!written)
        return expr_constant(arena, (Value){.type = TYPE_FLOAT, .real = 0.5});
    const Expr *fraction = bind_as(compilation, &(Names){.scope = names->scope}, written, TYPE_FLOAT, "a percentile");
    Value value;
    if (!fraction || (input_is_open(compilation, fraction) && !expr_is_null_constant(fraction)))
        return fraction;
    if (!input_decide(compilation, fraction, written->place, &value))
        return NULL;
    if (!value.is_null && value.real >= 0 && value.real <= 1)
        return expr_constant(arena, value);
    error_at(compilation->error, written->place, expr_has_kind(fraction, EXPR_SLOT) ? ERROR_PARAMETER : ERROR_MODEL,
             "a percentile is from 0 to 1");
    error_hint(compilation->error, "the 95th is PERCENTILE(0.95)");
    return NULL;
}

static const Expr *bind_last(Compilation *compilation, const Names *names, const AstExpr *expr, const Spelled *spelled,
                             const Expr *argument) {
    Arena *arena = compilation->arena;
    Names inner = on_from_rows(names);
    const Expr *key = bind_expr(compilation, &inner, expr->subject);
    if (!unify(compilation, &key, 1, expr->subject->place, "LAST BY"))
        return NULL;
    const Function *fold = statistic_function(compilation, spelled, NULL);
    const Expr *both = expr_call(arena, fold, EXPRS(key, argument));
    RelList home = {0};
    if (!find_home(compilation, names->from, expr, both, false, &home))
        return NULL;
    Site site = choose_site(compilation, names, home, name_for(arena, expr), &both);
    key = both->operands.items[0];
    argument = both->operands.items[1];
    const Column *state = new_fold_state(compilation, &site, fold, key, argument);
    const Expr *on_row = weigh(compilation, &site, expr_when(arena, expr_is_not_null(arena, key), argument), false);
    return new_fold_value(compilation, &site, state, whole_if(arena, is_whole(argument), on_row));
}

static const Expr *bind_statistic(Compilation *compilation, const Names *names, const AstExpr *expr,
                                  const Spelled *spelled, const Site *site, const Expr *argument) {
    Arena *arena = compilation->arena;
    bool is_percentile = spelled->statistic == STATISTIC_PERCENTILE;
    const Expr *fraction = is_percentile ? bind_fraction(compilation, names, expr->subject) : NULL;
    if (is_percentile && !fraction)
        return NULL;
    const Column *state =
        new_fold_state(compilation, site, statistic_function(compilation, spelled, fraction), argument, NULL);
    const Expr *on_row = is_percentile ? expr_column(arena, state->lineage->counted) : expr_null(arena, TYPE_FLOAT);
    return new_fold_value(compilation, site, state, expr_cast(arena, on_row, TYPE_FLOAT));
}

const Expr *bind_aggregate(Compilation *compilation, const Names *names, const AstExpr *expr) {
    if (expr->qualifier.text)
        return bind_udf_aggregate(compilation, names, expr);
    Arena *arena = compilation->arena;
    const AstExpr *operand = expr->operands.items[0];
    const char *name = name_for(arena, expr);
    Names inner = on_from_rows(names);
    bool counts_rows = operand->kind == AST_STAR && names_match(expr->name.text, "COUNT");
    const Expr *argument = counts_rows ? expr_integer(arena, TYPE_INT, 1) : bind_expr(compilation, &inner, operand);
    if (!argument)
        return NULL;
    if (names_match(expr->name.text, "NONE"))
        return is_measure(argument) ? expr_column(arena, column_computed(compilation, names->place, name, argument))
                                    : argument;
    const Spelled *spelled = find_function(compilation, expr);
    argument = spelled ? check_argument(compilation, expr, spelled, argument) : NULL;
    if (argument && spelled->function == AGGREGATE_FOLD && spelled->statistic == STATISTIC_LAST)
        return bind_last(compilation, names, expr, spelled, argument);
    RelList home = {0};
    if (!argument ||
        !find_home(compilation, names->from, expr, counts_rows ? NULL : argument, spelled->repeats_matter, &home))
        return NULL;
    Site site = choose_site(compilation, names, home, name, &argument);
    if (spelled->function == AGGREGATE_FOLD)
        return bind_statistic(compilation, names, expr, spelled, &site, argument);
    const Expr *value = new_value(compilation, &site, spelled->function, argument);
    if (!spelled->is_average)
        return value;
    site.name = arena_printf(arena, "%s_count", name);
    const Expr *count = new_value(compilation, &site, AGGREGATE_COUNT, argument);
    return expr_call_named(arena, "/", EXPRS(expr_cast(arena, value, TYPE_FLOAT), expr_cast(arena, count, TYPE_FLOAT)));
}
