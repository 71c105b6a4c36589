#include "compiler/bind/join_fields.h"

#include "compiler/bind/coerce.h"
#include "compiler/bind/probe.h"
#include "compiler/bind/root_joins.h"
#include "compiler/bind/using_columns.h"

#include <stdlib.h>

static const Field *find_using(Compilation *compilation, FieldList fields, AstName name, const char *side) {
    const Field *found = NULL;
    size_t matches = fields_find(fields, name.text, &found);
    if (matches == 1 && !found->is_measure)
        return found;
    error_at(compilation->error, name.place, ERROR_MODEL, "on the %s of the join, \"%s\" is %s", side, name.text,
             !matches      ? "not a column"
             : matches > 1 ? "ambiguous"
                           : "a measure");
    if (matches)
        error_hint(compilation->error, "join with ON instead");
    else
        fields_suggest(compilation->error, fields, name.text);
    return NULL;
}

static void count_names(Arena *arena, From *from, FieldList fields) {
    LIST_EACH(field, fields)
        map_by_name(arena, &from->name_counts, field.name)->number++;
}

/* The left side may be a long chain of joins, and comparing with each of its names would be most of the work. */
static const Field *find_left_using(Compilation *compilation, From *from, AstName name) {
    FieldList fields = from->all.fields;
    if (!from->name_counts.count)
        count_names(compilation->arena, from, fields);
    const MapEntry *known = map_by_name(compilation->arena, &from->name_counts, name.text);
    for (size_t i = 0; known->number == 1 && i < fields.count; i++)
        if (fields.items[i].name == known->key && !fields.items[i].is_measure)
            return &fields.items[i];
    return find_using(compilation, fields, name, "left");
}

/* Adds the join's condition, and gives the one column that stands for both sides'. */
static bool bind_using(Compilation *compilation, const AstFrom *join, AstName name, const Field *left,
                       const Field *right, Rel *rel, Field *field) {
    Arena *arena = compilation->arena;
    const Expr *pair[] = {field_value(compilation, left), field_value(compilation, right)};
    bool is_integer = are_integers(compilation, EXPRS(pair[0], pair[1]));
    bool are_alike = pair[0]->type == pair[1]->type && pair[0]->type != TYPE_NULL;
    if (!are_alike && !unify(compilation, pair, 2, name.place, arena_printf(arena, "USING (%s)", name.text)))
        return false;
    LIST_PUSH(arena, rel->conditions, expr_compare(arena, COMPARE_EQUAL, pair[0], pair[1]));
    bool is_right = join->join == AST_JOIN_RIGHT, is_full = join->join == AST_JOIN_FULL;
    const Column *column = (is_right ? right : left)->expr->column;
    bool is_int_already = column->type == TYPE_INT || column->lineage->is_whole;
    bool is_widened = is_int_already ? !is_integer : column->type != pair[0]->type;
    if (is_full || is_widened) {
        const Lineage *a = column->lineage, *b = is_full ? right->expr->column->lineage : a;
        const Expr *shared = is_full ? expr_coalesce(arena, pair[0], pair[1]) : pair[is_right];
        shared = whole_if(arena, is_integer, shown_as_decimal(arena, shared));
        column = column_computed(compilation, rel, left->name, shared);
        column->lineage->is_root = a->is_root && b->is_root;
        column->lineage->root_is_in_key = a->root_is_in_key || b->root_is_in_key;
    }
    *field = (Field){.name = left->name, .expr = expr_column(arena, column), .doc = left->doc ? left->doc : right->doc};
    using_column_add(compilation, (UsingColumn){field->expr, left->expr, right->expr, NULL});
    return true;
}

static bool has_other_name(FieldList fields, const Field *field) {
    LIST_EACH(other, fields)
        if (other.name != field->name && expr_as_column(other.expr) == field->expr->column)
            return true;
    return false;
}

/* One side's part in a USING. */
typedef struct {
    Compilation *compilation;
    FieldList fields;
    IndexList used;
    ColumnList replaced;
    ExprList shared; /* for each of `replaced` */
} UsingSide;

static void note_used(UsingSide *side, const Field *own, const Field *shared) {
    Arena *arena = side->compilation->arena;
    LIST_PUSH(arena, side->used, (size_t)(own - side->fields.items));
    if (own->expr->type != shared->expr->type || own->expr->column == shared->expr->column ||
        has_other_name(side->fields, own))
        return;
    LIST_PUSH(arena, side->replaced, own->expr->column);
    LIST_PUSH(arena, side->shared, shared->expr);
}

static const Expr *redirect(void *context, const Expr *own) {
    const UsingSide *side = context;
    size_t position = columns_find(side->replaced, own->column);
    if (position >= side->shared.count)
        return own;
    UsingColumn using = *using_column_of(side->compilation, side->shared.items[position]);
    using.reference = expr_column(side->compilation->arena, using.reference->column);
    using.own = own;
    using_column_add(side->compilation, using);
    return using.reference;
}

/* A measure that names a side's column can be selected beside the USING column, if no other shows it. */
static void redirect_measures(Arena *arena, UsingSide *side) {
    Field *fields = side->fields.items;
    for (size_t i = 0; side->replaced.count && i < side->fields.count; i++)
        if (fields[i].is_measure)
            fields[i].expr = expr_map(arena, fields[i].expr, redirect, side);
}

static int by_position(const void *a, const void *b) {
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* Drops the fields at `used`, and puts `shared` first. Those after the last that is dropped do not move. */
static void lead_with(Arena *arena, From *from, FieldList shared, IndexList used) {
    FieldList *fields = &from->all.fields;
    LIST_EACH(position, used) {
        /* USING (a, a) gives two columns, so the second needs a gap of its own. */
        if (!fields->items[position].name) {
            count_names(arena, from, (FieldList){.items = &shared.items[position_index], .count = 1});
            used.items[position_index] = fields->count;
            LIST_PUSH(arena, *fields, (Field){0});
        }
        fields->items[position].name = NULL;
    }
    if (used.count > 1)
        qsort(used.items, used.count, sizeof *used.items, by_position);
    for (size_t i = used.count; i-- > 0;) {
        size_t start = i ? used.items[i - 1] + 1 : 0, gaps = used.count - i;
        memmove(fields->items + start + gaps, fields->items + start, (used.items[i] - start) * sizeof(Field));
    }
    LIST_EACH(field, shared)
        fields->items[field_index] = field;
}

bool join_fields(Compilation *compilation, const AstFrom *join, FieldList right, From *from) {
    Arena *arena = compilation->arena;
    FieldList shared = {0}, *fields = &from->all.fields;
    LIST_DETACH(arena, right);
    UsingSide sides[] = {{compilation, .fields = *fields}, {compilation, .fields = right}};
    LIST_EACH(name, join->using) {
        if (compilation->probe)
            probe_fields(compilation->probe, name.place, right);
        const Field *own[2] = {find_left_using(compilation, from, name)};
        own[1] = own[0] ? find_using(compilation, right, name, "right") : NULL;
        Field field;
        if (!own[1] || !bind_using(compilation, join, name, own[0], own[1], from->all.rel, &field))
            return false;
        LIST_PUSH(arena, shared, field);
        for (size_t i = 0; i < 2; i++)
            note_used(&sides[i], own[i], &field);
    }
    root_columns_add(arena, shared, &from->roots);
    for (size_t i = 0; i < 2; i++)
        redirect_measures(arena, &sides[i]);
    lead_with(arena, from, shared, sides[0].used);
    LIST_EACH(position, sides[1].used)
        right.items[position].name = NULL;
    size_t left_count = fields->count;
    LIST_EACH(field, right)
        if (field.name)
            LIST_PUSH(arena, *fields, field);
    if (from->name_counts.count)
        count_names(arena, from, (FieldList){.items = fields->items + left_count, .count = fields->count - left_count});
    return true;
}
