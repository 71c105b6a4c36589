/* `m FILTER (WHERE c)`: new states and value columns, which are NULL where `c` does not hold. */
#include "compiler/bind/expression.h"
#include "compiler/bind/home.h"
#include "compiler/bind/states.h"

typedef struct {
    Compilation *compilation;
    Rel *place;
    const Expr *condition;
    ColumnList done;
    ExprList results;
} Filtering;

/* A state is filtered at its home if the condition can be told there; otherwise on its way through `place`. */
static const Column *filter_state(const Filtering *filtering, const Column *state) {
    Compilation *compilation = filtering->compilation;
    const Lineage *lineage = state->lineage;
    bool is_at_home =
        lineage->making == MADE_COMPUTED && lineage->rel == lineage->home && lineage->definition->depth < MOST_NESTING;
    const Expr *early = is_at_home ? expr_at_home(compilation, filtering->condition, lineage->rel) : NULL;
    if (early && expr_has_traits(early, FUNCTION_MAY_REJECT))
        early = NULL;
    const Expr *definition =
        early ? expr_when(compilation->arena, early, lineage->definition)
              : expr_when(compilation->arena, filtering->condition, expr_column(compilation->arena, state));
    Column *filtered = column_computed(compilation, early ? lineage->rel : filtering->place, state->name, definition);
    filtered->lineage->carry = lineage->carry;
    filtered->lineage->home = lineage->home;
    filtered->lineage->fold = lineage->fold;
    filtered->lineage->counted = lineage->counted;
    return filtered;
}

static const Expr *filter_value(void *context, const Expr *reference) {
    Filtering *filtering = context;
    Compilation *compilation = filtering->compilation;
    const Column *value = reference->column;
    if (!value->lineage->state)
        return reference;
    size_t position = columns_find(filtering->done, value);
    if (position < filtering->results.count)
        return filtering->results.items[position];
    Column *filtered = column_computed(compilation, filtering->place, value->name,
                                       expr_when(compilation->arena, filtering->condition, reference));
    filtered->lineage->state = filter_state(filtering, value->lineage->state);
    filtered->lineage->function = value->lineage->function;
    filtered->lineage->is_whole = value->lineage->is_whole;
    const Expr *result = expr_column(compilation->arena, filtered);
    LIST_PUSH(compilation->arena, filtering->done, value);
    LIST_PUSH(compilation->arena, filtering->results, result);
    return result;
}

const Expr *bind_filter(Compilation *compilation, const Names *names, const AstExpr *expr) {
    Names inner = on_from_rows(names);
    Names outer = *names;
    outer.takes_windows = false;
    const Expr *measure = bind_expr(compilation, &outer, expr->operands.items[0]);
    if (measure && !is_measure(measure)) {
        error_at(compilation->error, expr->place, ERROR_MODEL, "FILTER needs a measure, and this is a dimension");
        error_hint(compilation->error, "to filter a new measure, write (x AGGREGATE SUM) FILTER (WHERE …)");
        return NULL;
    }
    const Expr *condition = measure ? bind_as(compilation, &inner, expr->operands.items[1], TYPE_BOOL, "FILTER") : NULL;
    if (!condition)
        return NULL;
    Filtering filtering = {.compilation = compilation, .place = names->place, .condition = condition};
    return expr_map(compilation->arena, measure, filter_value, &filtering);
}
