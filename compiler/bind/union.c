/* UNION ALL: columns meet by name, a measure's states are laid side by side, and the rows are then merged. */
#include "compiler/bind/binder.h"
#include "compiler/bind/coerce.h"

#include <glib.h>

typedef struct {
    Compilation *compilation;
    const AstQuery *query;
    Rel *rel;
    RelationList sides;
    ColumnList dimensions;
} Union;

/* The fields of one name. A side that lacks it has no `expr`. */
typedef struct {
    Field first;
    Field *sides;
} Namesakes;

typedef LIST(Namesakes) NamesakesList;

static NamesakesList match_by_name(const Union *all) {
    Arena *arena = all->compilation->arena;
    NamesakesList matched = {0};
    FieldList firsts = {0};
    LIST_EACH(side, all->sides) {
        LIST_EACH(field, side.fields) {
            const Field *found = NULL, *own = NULL;
            size_t position = fields_find(firsts, field.name, &found) ? (size_t)(found - firsts.items) : firsts.count;
            /* A name in another case matches only if this side has no better claim to it. */
            if (found && fields_find(side.fields, found->name, &own) && own != &side.fields.items[field_index])
                position = firsts.count;
            if (position >= matched.count) {
                LIST_PUSH(arena, firsts, field);
                LIST_PUSH(arena, matched, (Namesakes){field, ARENA_ARRAY(arena, Field, all->sides.count)});
            }
            matched.items[position].sides[side_index] = field;
        }
    }
    return matched;
}

static bool are_all_integers(const Union *all, const Expr **sides) {
    return are_integers(all->compilation, (ExprList){.items = sides, .count = all->sides.count});
}

/* `sides` has an expression for each side, or NULL for one that lacks the column. */
static Column *unite(const Union *all, const char *name, const Expr **sides) {
    Compilation *compilation = all->compilation;
    bool is_untyped = true, is_root = true, root_is_in_key = false;
    bool is_integer = are_all_integers(all, sides);
    for (size_t i = 0; i < all->sides.count; i++) {
        if (!sides[i])
            sides[i] = expr_null(compilation->arena, TYPE_NULL);
        if (sides[i]->type == TYPE_NULL)
            continue;
        const Lineage *lineage = sides[i]->column->lineage;
        is_untyped = false;
        is_root &= lineage->is_root;
        root_is_in_key |= lineage->root_is_in_key;
    }
    const char *what = arena_printf(compilation->arena, "the union's column \"%s\"", name);
    if (!unify(compilation, sides, all->sides.count, all->query->place, what))
        return NULL;
    Column *column = column_new(compilation, name, sides[0]->type);
    *column->lineage = (Lineage){.serial = column->lineage->serial,
                                 .making = MADE_UNITED,
                                 .rel = all->rel,
                                 .sides = {.items = sides, .count = all->sides.count},
                                 .is_untyped = is_untyped,
                                 .is_whole = is_integer && column->type == TYPE_DECIMAL,
                                 .is_root = is_root && !is_untyped,
                                 .root_is_in_key = root_is_in_key};
    return column;
}

static const Expr **new_sides(const Union *all) {
    return ARENA_ARRAY(all->compilation->arena, const Expr *, all->sides.count);
}

static const Expr *refuse_difference(const Union *all, const char *name, const char *difference) {
    Error *error = all->compilation->error;
    error_at(error, all->query->place, ERROR_MODEL, "the sides of the union disagree on \"%s\": %s", name, difference);
    error_hint(error, "define it the same way on each side, leave it out where a side has none, or rename one");
    return NULL;
}

static const Expr *refuse_formulas(const Union *all, const char *name) {
    return refuse_difference(all, name, "a measure needs the same aggregate function and formula on each side");
}

/* The value column is never computed: it only leads the merge above to the state. */
static const Expr *unite_values(const Union *all, const char *name, const Column *first, const Expr **values) {
    Compilation *compilation = all->compilation;
    const Expr **states = new_sides(all), **counted = new_sides(all);
    const Function *fold = first->lineage->state->lineage->fold;
    for (size_t i = 0; i < all->sides.count; i++) {
        if (!values[i])
            continue;
        const Lineage *lineage = values[i]->column->lineage;
        if (!lineage->state || lineage->function != first->lineage->function || lineage->state->lineage->fold != fold)
            return refuse_formulas(all, name);
        states[i] = expr_column(compilation->arena, lineage->state);
        counted[i] = fold ? expr_column(compilation->arena, lineage->state->lineage->counted) : NULL;
    }
    Column *state = unite(all, name, states);
    if (!state)
        return NULL;
    state->lineage->carry = first->lineage->state->lineage->carry;
    state->lineage->home = all->rel;
    state->lineage->fold = fold;
    state->lineage->counted = fold ? unite(all, name, counted) : NULL;
    if (fold && !state->lineage->counted)
        return NULL;
    bool counts_distinct = first->lineage->function == AGGREGATE_COUNT_DISTINCT;
    Column *value = column_new(
        compilation, name, counts_distinct || (fold && state->lineage->carry == CARRY_SUM) ? first->type : state->type);
    value->lineage->state = state;
    value->lineage->function = first->lineage->function;
    value->lineage->is_whole = are_all_integers(all, values) && value->type == TYPE_DECIMAL;
    return expr_column(compilation->arena, value);
}

static const Expr *find_united_dimension(const Union *all, const char *name, const Expr **references) {
    LIST_EACH(dimension, all->dimensions) {
        bool matches = true;
        LIST_EACH(side, dimension->lineage->sides)
            matches = matches && (!references[side_index] || expr_equal(expr_unwidened(side), references[side_index]));
        if (matches)
            return expr_column(all->compilation->arena, dimension);
    }
    return refuse_formulas(all, name);
}

/* To callers, a cast of a sum of INT to INT is no step of a formula either. */
static const Expr *without_widening(const Expr *formula) {
    bool narrows_a_sum = formula->type == TYPE_INT && expr_is_cast(formula) && is_whole(formula->operands.items[0]);
    const Expr *inner = narrows_a_sum ? formula->operands.items[0] : expr_unwidened(however_shown(formula));
    return inner == formula ? formula : without_widening(inner);
}

/* Sides may sum different types of number, so formulas are compared apart from widening. */
static bool have_same_form(const Expr *a, const Expr *b) {
    if (a->kind != b->kind || a->operands.count != b->operands.count)
        return false;
    if (a->kind == EXPR_CALL)
        return strcmp(a->function->name, b->function->name) == 0;
    if (a->kind == EXPR_CONSTANT && a->type != b->type && type_is_number(a->type) && type_is_number(b->type)) {
        Value widened;
        Error ignored;
        const Expr *narrow = a->type < b->type ? a : b, *wide = narrow == a ? b : a;
        Arena *scratch = arena_new();
        bool same = function_apply(function_cast(narrow->type, wide->type), &narrow->constant,
                                   &(Clock){.zone = time_zone_utc()}, scratch, &widened, &ignored) &&
                    expr_same_node(expr_constant(scratch, widened), wide);
        arena_free(scratch);
        return same;
    }
    Expr retyped = *a;
    if (a->operands.count)
        retyped.type = b->type;
    return a->kind == EXPR_COLUMN || expr_same_node(&retyped, b);
}

static const Expr *unite_formulas(const Union *all, const char *name, const Expr **formulas);

static const Expr *unite_operands(const Union *all, const char *name, const Expr *widest, const Expr **formulas) {
    Arena *arena = all->compilation->arena;
    Expr shape = *widest;
    shape.is_whole = shape.type == TYPE_DECIMAL && are_all_integers(all, formulas);
    ExprList operands = {0};
    LIST_EACH(operand, widest->operands) {
        const Expr **parts = new_sides(all);
        for (size_t i = 0; i < all->sides.count; i++)
            parts[i] = formulas[i] ? formulas[i]->operands.items[operand_index] : NULL;
        const Expr *united = unite_formulas(all, name, parts);
        if (!united)
            return NULL;
        if (coercion_cost(all->compilation, united, operand->type) == CANNOT_COERCE)
            return refuse_formulas(all, name);
        /* A side that lacks the formula may still widen a dimension that it names. */
        if (are_all_integers(all, parts) && !are_integers(all->compilation, EXPRS(however_shown(united))))
            shape.is_whole = false;
        LIST_PUSH(arena, operands, expr_cast(arena, united, operand->type));
    }
    return expr_build(arena, shape, operands);
}

/* Walks the sides' formulas together, and builds one like that of the side with the widest types. */
static const Expr *unite_forms(const Union *all, const char *name, const Expr **formulas) {
    const Expr *widest = NULL;
    unsigned most_width = 0;
    for (size_t i = 0; i < all->sides.count; i++) {
        if (!formulas[i])
            continue;
        formulas[i] = without_widening(formulas[i]);
        if (widest && !have_same_form(widest, formulas[i]))
            return refuse_formulas(all, name);
        unsigned width = formulas[i]->type;
        LIST_EACH(operand, formulas[i]->operands)
            width += operand->type;
        if (!widest || width > most_width) {
            widest = formulas[i];
            most_width = width;
        }
    }
    if (!widest || widest->kind != EXPR_COLUMN)
        return widest ? unite_operands(all, name, widest, formulas) : NULL;
    return widest->column->lineage->state ? unite_values(all, name, widest->column, formulas)
                                          : find_united_dimension(all, name, formulas);
}

/* A cast to DECIMAL on one side holds for all. */
static const Expr *unite_formulas(const Union *all, const char *name, const Expr **formulas) {
    bool is_integer = are_all_integers(all, formulas);
    const Expr *united = unite_forms(all, name, formulas);
    return is_integer ? united : shown_as_decimal(all->compilation->arena, united);
}

/* The casts that were set aside to compare the formulas are put back. */
static const Expr *unite_measures(const Union *all, const char *name, const Expr **formulas) {
    Type widest = TYPE_NULL;
    for (size_t i = 0; i < all->sides.count; i++)
        widest = formulas[i] ? MAX(widest, formulas[i]->type) : widest;
    const Expr *united = unite_formulas(all, name, formulas);
    return united && (united->type < widest || is_whole(united)) ? expr_cast(all->compilation->arena, united, widest)
                                                                 : united;
}

static const Expr *unite_field(Union *all, Namesakes namesakes) {
    Field first = namesakes.first;
    const Expr **sides = new_sides(all);
    for (size_t i = 0; i < all->sides.count; i++) {
        const Field *field = &namesakes.sides[i];
        if (field->expr && field->is_measure != first.is_measure)
            return refuse_difference(all, first.name, "it is a measure on one side and a dimension on another");
        sides[i] = field->expr ? field_value(all->compilation, field) : NULL;
    }
    if (first.is_measure && all->query->distinct) {
        error_at(all->compilation->error, all->query->place, ERROR_MODEL,
                 "UNION cannot drop the repeats of the measure \"%s\": the sides add up", first.name);
        error_hint(all->compilation->error, "write UNION ALL");
        return NULL;
    }
    if (first.is_measure)
        return unite_measures(all, first.name, sides);
    const Column *column = unite(all, first.name, sides);
    if (!column)
        return NULL;
    LIST_PUSH(all->compilation->arena, all->dimensions, column);
    return expr_column(all->compilation->arena, column);
}

static bool unite_sides(Union *all, Relation *united) {
    Arena *arena = all->compilation->arena;
    RelList inputs = {0};
    LIST_EACH(side, all->sides)
        LIST_PUSH(arena, inputs, side.rel);
    all->rel = rel_new(all->compilation, REL_UNION, inputs, all->query->place);
    if (!all->rel)
        return false;
    *united = (Relation){.rel = all->rel};
    LIST_PUSH(arena, united->inputs, (Input){.rel = all->rel});
    NamesakesList matched = match_by_name(all);
    LIST_EACH(namesakes, matched)
        LIST_PUSH(arena, united->fields, namesakes.first);
    /* Dimensions first, since a formula may name one. */
    for (int measures = 0; measures < 2; measures++) {
        LIST_EACH(namesakes, matched) {
            if (namesakes.first.is_measure != measures)
                continue;
            united->fields.items[namesakes_index].expr = unite_field(all, namesakes);
            if (!united->fields.items[namesakes_index].expr)
                return false;
        }
    }
    return true;
}

bool unite_relations(Compilation *compilation, const AstQuery *query, RelationList sides, Relation *united) {
    return unite_sides(&(Union){.compilation = compilation, .query = query, .sides = sides}, united);
}

bool bind_union(Compilation *compilation, const Scope *scope, const AstQuery *query, Relation *relation) {
    RelationList sides = {0};
    Relation united = {0};
    LIST_EACH(branch, query->branches) {
        if (!bind_query(compilation, scope, branch, &united))
            return false;
        LIST_PUSH(compilation->arena, sides, united);
    }
    From from;
    return (sides.count == 1 || unite_relations(compilation, query, sides, &united)) &&
           from_relation(compilation, united, NULL, query->place, &from) &&
           bind_merging_clauses(compilation, (Names){.scope = scope, .from = &from}, query, united.fields, relation);
}
