#include "compiler/bind/home.h"

#include "base/names.h"
#include "compiler/bind/expression.h"
#include "compiler/bind/using_columns.h"

#include <glib.h>

enum { MOST_INLINED_COLUMNS = 200 };

typedef enum { NOT_NAMED, NAMED_IN_CONDITION, NAMED } Naming;

typedef struct {
    Compilation *compilation;
    InputList inputs;
    Naming *namings; /* for each input */
    ColumnList visited[NAMED + 1];
    ExprList bare_using;
} Search;

static size_t input_with(const Search *search, const Rel *rel) {
    LIST_EACH(input, search->inputs)
        if (rel_contains(input.rel, rel))
            return input_index;
    return NO_COLUMN;
}

static void name_inputs_under(Search *search, const Rel *rel, Naming naming) {
    LIST_EACH(input, search->inputs)
        if (rel_contains(rel, input.rel))
            search->namings[input_index] = MAX(search->namings[input_index], naming);
}

static void search_expr(Search *search, const Expr *expr, Naming naming);

static void search_column(Search *search, const Column *column, Naming naming) {
    const Lineage *lineage = column->lineage;
    size_t input = input_with(search, lineage->rel);
    if (input != NO_COLUMN) {
        search->namings[input] = MAX(search->namings[input], naming);
    } else if (lineage->home_inputs.count) {
        LIST_EACH(home, lineage->home_inputs)
            name_inputs_under(search, home, naming);
    } else if (!expr_has_columns(lineage->definition)) {
        name_inputs_under(search, lineage->rel, naming);
    } else if (!columns_have(search->visited[naming], column)) {
        LIST_PUSH(search->compilation->arena, search->visited[naming], column);
        search_expr(search, lineage->definition, naming);
    }
}

/* A CASE that a table or a view wrote over one input is simply a column of that input. */
static bool spans_inputs(const Search *search, const Expr *choice) {
    size_t count = 0;
    LIST_EACH(input, search->inputs)
        count += !choice->written_over || rel_contains(choice->written_over, input.rel);
    return count > 1;
}

static void search_expr(Search *search, const Expr *expr, Naming naming) {
    if (expr->kind == EXPR_COLUMN && using_column_of(search->compilation, expr))
        LIST_PUSH(search->compilation->arena, search->bare_using, expr);
    else if (expr->kind == EXPR_COLUMN)
        search_column(search, expr->column, naming);
    bool has_conditions = expr->kind == EXPR_CASE && spans_inputs(search, expr);
    LIST_EACH(operand, expr->operands) {
        bool is_condition = has_conditions && operand_index % 2 == 0 && operand_index + 1 < expr->operands.count;
        search_expr(search, operand, is_condition ? NAMED_IN_CONDITION : naming);
    }
}

static bool home_supplies(const Search *search, const Expr *reference) {
    const UsingColumn *using = using_column_of(search->compilation, reference);
    if (using)
        return home_supplies(search, using->left) || home_supplies(search, using->right);
    size_t input = input_with(search, reference->column->lineage->rel);
    return input != NO_COLUMN && search->namings[input] != NOT_NAMED;
}

static bool name_by_alias(Search *search, const From *from, AstName name) {
    const Range *range = find_range(from, name.text);
    NearestName nearest = {.wanted = name.text};
    size_t matches = 0;
    if (range) {
        name_inputs_under(search, range->relation.rel, NAMED);
        return true;
    }
    LIST_EACH(input, search->inputs) {
        if (input.name)
            nearest_name_offer(&nearest, input.name);
        if (input.name && names_match(input.name, name.text) && !matches++)
            search->namings[input_index] = NAMED;
    }
    if (matches == 1)
        return true;
    Error *error = search->compilation->error;
    error_at(error, name.place, ERROR_MODEL, "the FROM has %s input \"%s\"", matches ? "more than one" : "no",
             name.text);
    if (nearest.best && !matches)
        return error_hint(error, "did you mean \"%s\"?", nearest.best);
    return error_hint(error, matches ? "give each an alias"
                                     : "names after PER are inputs: if this one is the next item, put AS and a name "
                                       "before its comma");
}

static bool refuse_doubt(const Search *search, Place place) {
    Error *error = search->compilation->error;
    if (search->bare_using.count) {
        const char *name = search->bare_using.items[0]->column->name;
        error_at(error, place, ERROR_MODEL, "it is not clear whose rows to count: \"%s\" is a USING column", name);
        return error_hint(error, "put an input's name before it, or add PER and the input whose rows count");
    }
    LIST_EACH(input, search->inputs) {
        if (search->namings[input_index] != NAMED_IN_CONDITION)
            continue;
        error_at(error, place, ERROR_MODEL, "it is not clear whose rows to count: \"%s\" is named only in a condition",
                 input.name ? input.name : "a subquery");
        return error_hint(error,
                          "add PER and the inputs whose rows count, or write (x AGGREGATE SUM) FILTER (WHERE …)");
    }
    return true;
}

bool find_home(Compilation *compilation, const From *from, const AstExpr *aggregate, const Expr *argument,
               bool repeats_matter, RelList *home) {
    Search search = {compilation, from->all.inputs,
                     .namings = ARENA_ARRAY(compilation->arena, Naming, from->all.inputs.count)};
    AstName counted = aggregate->operands.items[0]->qualifier;
    if (argument)
        search_expr(&search, argument, NAMED);
    else if (counted.text && !name_by_alias(&search, from, counted))
        return false;
    if (repeats_matter && search.inputs.count > 1 && !aggregate->names.count &&
        !refuse_doubt(&search, aggregate->place))
        return false;
    LIST_EACH(name, aggregate->names)
        if (!name_by_alias(&search, from, name))
            return false;
    LIST_EACH(reference, search.bare_using) {
        if (home_supplies(&search, reference))
            continue;
        /* The column of a FULL JOIN is made of both sides', which may be USING columns in turn. */
        search_column(&search, reference->column, NAMED);
    }
    LIST_EACH(input, search.inputs)
        if (search.namings[input_index] != NOT_NAMED)
            LIST_PUSH(compilation->arena, *home, input.rel);
    if (!home->count)
        LIST_EACH(input, search.inputs)
            LIST_PUSH(compilation->arena, *home, input.rel);
    return true;
}

typedef struct {
    Arena *arena;
    const Rel *home;
    size_t inlined;
} Descent;

/* Where the home's row is not padding, neither is any relation above it, so a column there equals its definition. */
static const Expr *descend(void *context, const Expr *reference) {
    Descent *descent = context;
    const Lineage *lineage = reference->column->lineage;
    if (rel_contains(descent->home, lineage->rel))
        return reference;
    if (lineage->making != MADE_COMPUTED || !rel_contains(lineage->rel, descent->home) ||
        ++descent->inlined > MOST_INLINED_COLUMNS)
        return NULL;
    return whole_if(descent->arena, lineage->is_whole, expr_map(descent->arena, lineage->definition, descend, descent));
}

const Expr *expr_at_home(Compilation *compilation, const Expr *expr, const Rel *home) {
    const Expr *moved = expr_map(compilation->arena, expr, descend, &(Descent){compilation->arena, home, 0});
    return moved && moved->size <= MOST_EXPR_SIZE && moved->depth <= MOST_NESTING ? moved : NULL;
}
