/* The plan's expressions and aggregates as terms. */
#include "base/calendar.h"
#include "compiler/expr.h"
#include "compiler/print/sql_term.h"

#include <glib.h>
#include <math.h>

Term scope_find(Scope scope, const Column *column) {
    LIST_EACH(binding, scope)
        if (binding.column == column)
            return binding.term;
    g_error("the plan reads column \"%s\" from an input that lacks it", column->name);
}

static Term *operand_terms(TermWriter *writer, Scope scope, const Expr *expr) {
    Term *terms = ARENA_ARRAY(writer->arena, Term, expr->operands.count);
    LIST_EACH(operand, expr->operands)
        terms[operand_index] = term_of(writer, scope, operand);
    return terms;
}

static const char *listed(TermWriter *writer, const Term *terms, size_t count, Precedence least,
                          const char *separator) {
    StringList texts = {0};
    for (size_t i = 0; i < count; i++)
        LIST_PUSH(writer->arena, texts, term_text(writer, terms[i], least));
    return sql_joined(writer->arena, texts, separator);
}

/* Leaves a uuid bare, for its index, where the other side is one too. */
static bool match_as_uuids(TermWriter *writer, Term *sides) {
    for (size_t i = 0; i < 2; i++) {
        Term *other = &sides[1 - i];
        if (sides[i].form == FORM_UUID && other->value && value_is_uuid(other->value)) {
            other->text = arena_printf(writer->arena, "%s::uuid", term_text(writer, *other, BINDS_AS_ATOM));
            other->precedence = BINDS_AS_ATOM;
            return true;
        }
    }
    return sides[0].form == FORM_UUID && sides[1].form == FORM_UUID;
}

static bool may_be_nan(Term term) {
    return term.type == TYPE_FLOAT && (!term.value || (!term.value->is_null && isnan(term.value->real)));
}

/* -1 or 1 for a time that is known to be infinite. */
static int infinity_sign(Term term) {
    bool is_infinite =
        type_is_time(term.type) && term.value && !term.value->is_null && !time_is_finite(term.value->integer);
    return !is_infinite ? 0 : term.value->integer > 0 ? 1 : -1;
}

/* A template, where Trino's own operator will not do: its NaN is unordered, and it has no infinite times. */
static const char *trino_comparison(Comparison kind, const Term *sides) {
    int left = infinity_sign(sides[0]), right = infinity_sign(sides[1]);
    if (left || right) {
        const bool holds[] = {[COMPARE_EQUAL] = left == right,
                              [COMPARE_NOT_EQUAL] = left != right,
                              [COMPARE_LESS] =
                                  left<right, [COMPARE_LESS_OR_EQUAL] = left <= right, [COMPARE_GREATER] = left> right,
                              [COMPARE_GREATER_OR_EQUAL] = left >= right,
                              [COMPARE_SAME] = left == right};
        if (kind == COMPARE_SAME || (left && right))
            return holds[kind] ? "true" : "false";
        return left ? (holds[kind] ? "{2} = {2}" : "{2} <> {2}") : (holds[kind] ? "{1} = {1}" : "{1} <> {1}");
    }
    bool first = may_be_nan(sides[0]), second = may_be_nan(sides[1]);
    const char *const templates[] = {
        [COMPARE_EQUAL] = first && second ? "{1} = {2} OR is_nan({1}) AND is_nan({2})" : NULL,
        [COMPARE_NOT_EQUAL] = first && second ? "{1} <> {2} AND NOT (is_nan({1}) AND is_nan({2}))" : NULL,
        [COMPARE_LESS] = second ? "{1} < {2} OR is_nan({2}) AND NOT is_nan({1})" : NULL,
        [COMPARE_LESS_OR_EQUAL] = second ? "{1} <= {2} OR is_nan({2}) AND {1} IS NOT NULL" : NULL,
        [COMPARE_GREATER] = first ? "{1} > {2} OR is_nan({1}) AND NOT is_nan({2})" : NULL,
        [COMPARE_GREATER_OR_EQUAL] = first ? "{1} >= {2} OR is_nan({1}) AND {2} IS NOT NULL" : NULL,
        [COMPARE_SAME] = NULL,
    };
    return templates[kind];
}

static Term comparison(TermWriter *writer, Comparison kind, Term *sides) {
    static const char *const operators[] = {
        [COMPARE_EQUAL] = " = ",
        [COMPARE_NOT_EQUAL] = " <> ",
        [COMPARE_LESS] = " < ",
        [COMPARE_LESS_OR_EQUAL] = " <= ",
        [COMPARE_GREATER] = " > ",
        [COMPARE_GREATER_OR_EQUAL] = " >= ",
        [COMPARE_SAME] = " IS NOT DISTINCT FROM ",
    };
    if (is_for_trino(writer)) {
        const char *template = trino_comparison(kind, sides);
        if (template)
            return term_from_template(writer, TYPE_BOOL, template, sides, 2);
    } else if (!match_as_uuids(writer, sides)) {
        sides[0] = term_matched(writer, sides[0]);
        sides[1] = term_matched(writer, sides[1]);
        if (kind != COMPARE_EQUAL && kind != COMPARE_NOT_EQUAL && kind != COMPARE_SAME &&
            sides[1].collation != COLLATION_C)
            sides[0] = term_ordered(writer, sides[0]);
    }
    Term term = term_over(TYPE_BOOL, kind == COMPARE_SAME ? BINDS_AS_IS : BINDS_AS_COMPARISON, sides, 2);
    term.text = listed(writer, sides, 2, BINDS_AS_OPERATOR, operators[kind]);
    return term;
}

static Term null_test(TermWriter *writer, Term operand, const char *test) {
    Term term = term_over(TYPE_BOOL, BINDS_AS_IS, &operand, 1);
    term.text = arena_printf(writer->arena, "%s %s", term_text(writer, operand, BINDS_AS_OPERATOR), test);
    return term;
}

static Term negation(TermWriter *writer, Scope scope, const Expr *operand) {
    if (operand->kind == EXPR_IS_NULL)
        return null_test(writer, term_of(writer, scope, operand->operands.items[0]), "IS NOT NULL");
    Term negated = term_of(writer, scope, operand);
    Term term = term_over(TYPE_BOOL, BINDS_AS_NOT, &negated, 1);
    term.text = arena_printf(writer->arena, "NOT %s", term_text(writer, negated, BINDS_AS_NOT));
    return term;
}

static Term connective(TermWriter *writer, Precedence precedence, const Term *operands, size_t count) {
    Term term = term_over(TYPE_BOOL, precedence, operands, count);
    term.text = listed(writer, operands, count, precedence, precedence == BINDS_AS_AND ? " AND " : " OR ");
    return term;
}

static Term in_list(TermWriter *writer, Term *operands, size_t count) {
    ValueList known = {0};
    for (size_t i = 1; is_for_trino(writer) && i < count && operands[i].value; i++)
        LIST_PUSH(writer->arena, known, *operands[i].value);
    if (known.count == count - 1)
        return term_among(writer, operands[0], known);
    for (size_t i = 0; i < count; i++)
        operands[i] = term_matched(writer, operands[i]);
    Term term = term_over(TYPE_BOOL, BINDS_AS_COMPARISON, operands, count);
    term.text = arena_printf(writer->arena, "%s IN (%s)", term_text(writer, operands[0], BINDS_AS_OPERATOR),
                             listed(writer, operands + 1, count - 1, BINDS_AS_OR, ", "));
    return term;
}

/* CASE or coalesce. */
static Term choice(TermWriter *writer, const Expr *expr, Term *operands) {
    size_t count = expr->operands.count;
    if ((expr->kind == EXPR_COALESCE && operands[0].is_count) || (count == 1 && is_for_trino(writer)))
        return operands[0];
    Term term = term_over(expr->type, BINDS_AS_ATOM, operands, count);
    for (size_t i = 0; i < count; i++) {
        operands[i] = term_matched(writer, operands[i]);
        term.form = MAX(term.form, operands[i].form);
        term.collation = MAX(term.collation, operands[i].collation);
        /* A constant condition or argument may leave a constant. */
        term.is_foldable |= operands[0].is_foldable && operands[i].is_foldable && (i || expr->kind == EXPR_COALESCE);
    }
    if (expr->kind == EXPR_COALESCE || count == 1) {
        term.text = arena_printf(writer->arena, "coalesce(%s)", listed(writer, operands, count, BINDS_AS_OR, ", "));
        return term;
    }
    StringList branches = {0};
    for (size_t i = 0; i + 1 < count; i += 2)
        LIST_PUSH(writer->arena, branches,
                  arena_printf(writer->arena, "WHEN %s THEN %s", operands[i].text, operands[i + 1].text));
    term.text = arena_printf(writer->arena, "CASE %s ELSE %s END", sql_joined(writer->arena, branches, " "),
                             operands[count - 1].text);
    return term;
}

Term term_of(TermWriter *writer, Scope scope, const Expr *expr) {
    if (is_for_trino(writer) && expr->kind != EXPR_WINDOW && !expr_has_columns(expr))
        return term_evaluated(writer, expr);
    if (expr->kind == EXPR_NOT)
        return negation(writer, scope, expr->operands.items[0]);
    if (expr->kind == EXPR_WINDOW)
        return term_of_window(writer, scope, expr);
    Term *operands = operand_terms(writer, scope, expr);
    switch (expr->kind) {
    case EXPR_COLUMN:
        return scope_find(scope, expr->column);
    case EXPR_CONSTANT: {
        Value value = expr->constant;
        value.type = expr->type;
        return term_literal(writer, &value);
    }
    case EXPR_SLOT:
        return term_slot(writer, expr->slot);
    case EXPR_CALL:
        return term_call(writer, expr->function, operands);
    case EXPR_COMPARE:
        return comparison(writer, expr->comparison, operands);
    case EXPR_AND:
    case EXPR_OR:
        return connective(writer, expr->kind == EXPR_AND ? BINDS_AS_AND : BINDS_AS_OR, operands, expr->operands.count);
    case EXPR_IS_NULL:
        return null_test(writer, operands[0], "IS NULL");
    case EXPR_IN:
        return in_list(writer, operands, expr->operands.count);
    case EXPR_IN_SLOT:
        return term_among(writer, operands[0], writer->arguments->slots[expr->slot]);
    default:
        return choice(writer, expr, operands);
    }
}

/* IS NOT DISTINCT FROM can only be run as a nested loop. PostgreSQL's arrays hash, and hold NULL equal to NULL. */
Term term_of_join_condition(TermWriter *writer, Scope scope, const Expr *expr) {
    if (expr->kind != EXPR_COMPARE || expr->comparison != COMPARE_SAME)
        return term_of(writer, scope, expr);
    Term *sides = operand_terms(writer, scope, expr);
    if (sides[0].is_constant || sides[1].is_constant || (is_for_trino(writer) && sides[0].type == TYPE_FLOAT))
        return comparison(writer, COMPARE_SAME, sides);
    if (is_for_trino(writer)) {
        const Term parts[] = {sides[0], sides[1], term_literal(writer, &(Value){.type = sides[0].type})};
        return term_from_template(
            writer, TYPE_BOOL, "({1} IS NULL) = ({2} IS NULL) AND coalesce({1}, {3}) = coalesce({2}, {3})", parts, 3);
    }
    writer->array_matches++;
    Term term = term_over(TYPE_BOOL, BINDS_AS_COMPARISON, sides, 2);
    const char *type = term_type_name(writer, sides[0].type);
    term.text = arena_printf(writer->arena, "ARRAY[%s]::%s[] = ARRAY[%s]::%s[]", term_matched(writer, sides[0]).text,
                             type, term_matched(writer, sides[1]).text, type);
    return term;
}

static const char *aggregate_name(TermWriter *writer, AggregateFunction function, Type argument) {
    if (function == AGGREGATE_SUM)
        return "sum";
    if (function == AGGREGATE_COUNT || function == AGGREGATE_COUNT_DISTINCT)
        return "count";
    if (writer->style == STYLE_EXPLAIN && function == AGGREGATE_ANY_VALUE)
        return "any_value";
    if (writer->style != STYLE_EXPLAIN && argument == TYPE_BOOL)
        return function == AGGREGATE_MAX ? "bool_or" : "bool_and";
    return function == AGGREGATE_MAX ? "max" : "min";
}

Term term_of_aggregate(TermWriter *writer, Scope scope, Aggregate aggregate, Type result) {
    if (aggregate.function == AGGREGATE_PERCENTILE)
        return term_of(writer, scope, aggregate.argument);
    Arena *arena = writer->arena;
    Term term = {.type = result, .precedence = BINDS_AS_ATOM, .weight = 1, .has_aggregate = true};
    Term argument = aggregate.argument ? term_of(writer, scope, aggregate.argument) : term_column("*", TYPE_INT);
    bool is_distinct = aggregate.function == AGGREGATE_COUNT_DISTINCT;
    term.is_count = is_distinct || aggregate.function == AGGREGATE_COUNT;
    const char *filter = "";
    if (aggregate.filter) {
        const Term parts[] = {term_of(writer, scope, aggregate.filter), argument};
        /* Trino works out the argument on the rows that a FILTER drops, too. */
        if (is_for_trino(writer) && aggregate.argument && !argument.is_column)
            argument.text = template_filled(writer, "IF({1}, {2})", parts);
        else
            filter = arena_printf(arena, " FILTER (WHERE %s)", parts[0].text);
    }
    /* Trino sums bigint as bigint. */
    if (is_for_trino(writer) && aggregate.function == AGGREGATE_SUM && argument.type == TYPE_INT && result != TYPE_INT)
        argument = term_cast(writer, argument, TYPE_DECIMAL);
    if (is_distinct) {
        argument = term_ordered(writer, argument);
    } else if (aggregate.function != AGGREGATE_SUM && aggregate.function != AGGREGATE_COUNT) {
        argument = term_ordered(writer, term_matched(writer, argument));
        term.form = argument.form;
        term.collation = argument.collation;
    }
    term.text = arena_printf(arena, "%s(%s%s)%s", aggregate_name(writer, aggregate.function, argument.type),
                             is_distinct ? "DISTINCT " : "", argument.text, filter);
    /* Its max passes over NaN. */
    if (is_for_trino(writer) && aggregate.function == AGGREGATE_MAX && result == TYPE_FLOAT)
        term.text = arena_printf(arena, "IF(bool_or(is_nan(%s))%s, nan(), %s)", argument.text, filter, term.text);
    if (aggregate.function != AGGREGATE_SUM || result == TYPE_FLOAT || writer->style == STYLE_EXPLAIN ||
        is_for_trino(writer))
        return term;
    /* PostgreSQL sums bigint as numeric, and narrower integers as bigint. */
    if (result == TYPE_INT)
        return term_cast(writer, term, TYPE_INT);
    term.form = argument.form;
    return term;
}

const char *sort_direction(const TermWriter *writer, SortKey key) {
    return dialect_for(writer->dialect)->directions[2 * key.descending + key.nulls_first];
}
