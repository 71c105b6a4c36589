#include "compiler/shape/compare.h"

#include "base/names.h"
#include "compiler/bind/merge.h"
#include "compiler/range.h"
#include "compiler/shape/columns.h"

#include <glib.h>

static bool is_time_dimension(const Field *field) {
    return !field->is_measure && (type_is_time(field->expr->type) || field->expr->column->lineage->is_untyped);
}

static bool fits_type(Compilation *compilation, const Shift *shift, Type type, const char *name) {
    return type != TYPE_DATE || !shift->interval.micros ||
           error_set(compilation->error, ERROR_REQUEST,
                     "\"compare\": \"%s\" is a DATE, so the shift must be whole days", name);
}

void compare_note_filter(Compilation *compilation, const RequestFilter *filter, FieldList fields) {
    LIST_EACH(name, filter->names) {
        const char *grain = NULL;
        const Field *found = NULL;
        if (fields_find(fields, split_grain(compilation->arena, fields, name, &grain), &found) == 1 &&
            is_time_dimension(found))
            LIST_PUSH(compilation->arena, compilation->filtered_times,
                      (FilteredTime){found->name, found->expr->column});
    }
}

static bool is_made_from(Arena *arena, const Column *made, const Column *source) {
    ColumnList parts = {0};
    LIST_PUSH(arena, parts, made);
    for (size_t i = 0; i < parts.count; i++) {
        const Lineage *lineage = parts.items[i]->lineage;
        if (parts.items[i] == source)
            return true;
        if (lineage->making == MADE_COMPUTED)
            expr_gather_columns(arena, lineage->definition, &parts);
        LIST_EACH(side, lineage->sides)
            expr_gather_columns(arena, side, &parts);
    }
    return false;
}

/* Only filters on the compared column move. One on the same time under another name would hold the earlier period to
 * this one's rows. */
static bool filters_can_move(Compilation *compilation, const Relation *view, const Field *compared) {
    Arena *arena = compilation->arena;
    const Column *column = compared->expr->column;
    LIST_EACH(filter, compilation->filters)
        compare_note_filter(compilation, &filter, view->fields);
    LIST_EACH(time, compilation->filtered_times) {
        if (names_match(time.name, compared->name) ||
            !(is_made_from(arena, time.column, column) || is_made_from(arena, column, time.column)))
            continue;
        error_set(compilation->error, ERROR_REQUEST,
                  "\"compare\": the filter on \"%s\" would not move with \"%s\", though one is made from the other",
                  time.name, compared->name);
        return error_hint(compilation->error, "filter and compare on the same column");
    }
    return true;
}

const Shift *compare_shift(Compilation *compilation, const Relation *view) {
    Compare compare = compilation->request->compare;
    Error *error = compilation->error;
    const Field *field = NULL;
    if (fields_find(view->fields, compare.column, &field) != 1) {
        error_set(error, ERROR_UNKNOWN_COLUMN, "\"compare\": the view has no column \"%s\"", compare.column);
        if (strchr(compare.column, ':'))
            error_hint(error, "name the column without a grain");
        else
            fields_suggest(error, view->fields, compare.column);
        return NULL;
    }
    if (!is_time_dimension(field)) {
        error_set(error, ERROR_REQUEST, "\"compare\" needs a date or time dimension, and \"%s\" is not one",
                  field->name);
        return NULL;
    }
    Shift *shift = ARENA_NEW(compilation->arena, Shift);
    Interval *interval = &shift->interval;
    shift->column = field->name;
    if (!interval_parse((Text){compare.shift, strlen(compare.shift)}, interval, error)) {
        error->code = ERROR_REQUEST;
        error_prefix(error, "\"compare\": ");
        return NULL;
    }
    if (interval->months < 0 || interval->days < 0 || interval->micros < 0 ||
        !(interval->months | interval->days | interval->micros)) {
        error_set(error, ERROR_REQUEST, "\"compare\": the shift must be positive, as \"1 month\" is");
        return NULL;
    }
    bool is_sound =
        fits_type(compilation, shift, field->expr->type, field->name) && filters_can_move(compilation, view, field);
    return is_sound ? shift : NULL;
}

static const Expr *moved(Arena *arena, const Expr *time, Interval by) {
    const Expr *months = expr_integer(arena, TYPE_INT, by.months), *days = expr_integer(arena, TYPE_INT, by.days);
    if (time->type == TYPE_DATE)
        return expr_call_named(arena, "add_interval", EXPRS(time, months, days));
    return expr_call_named(arena, "add_interval", EXPRS(time, months, days, expr_integer(arena, TYPE_INT, by.micros)));
}

/* The last time that so many months bring to `last` or before. For 30 June, a month, that is 31 May. */
static const Expr *last_before(Arena *arena, const Expr *last, Interval back) {
    const Expr *by_next_day =
        moved(arena, moved(arena, moved(arena, last, (Interval){.days = 1}), back), (Interval){.days = -1});
    return expr_call_named(arena, "greatest", EXPRS(moved(arena, last, back), by_next_day));
}

static const Expr *earlier_end(Arena *arena, const Expr *end, bool is_last, Interval shift) {
    Interval back = {.months = -shift.months};
    end = moved(arena, end, (Interval){.days = -shift.days, .micros = -shift.micros});
    if (!shift.months)
        return end;
    if (is_last)
        return last_before(arena, end, back);
    return moved(arena, last_before(arena, moved(arena, end, (Interval){.days = -1}), back), (Interval){.days = 1});
}

static bool find_range(Compilation *compilation, const AstView *declared, const Relation *view, const char *column,
                       AstRange *range) {
    *range = range_of_column(declared, column);
    if (range->column.text)
        return true;
    size_t time_dimensions = 0;
    LIST_EACH(field, view->fields)
        time_dimensions += !field.is_measure && type_is_time(field.expr->type);
    LIST_EACH(param, declared->params) {
        if (param.kind > AST_PARAM_LIST || !type_is_time(param.type.type) ||
            (time_dimensions <= 1 && range_has_end(range, param.name.text)))
            continue;
        error_set(compilation->error, ERROR_REQUEST,
                  "\"compare\": the view does not say which parameters are the range of \"%s\"", column);
        return error_hint(compilation->error,
                          "after its parameters, write: range %s (FIRST, LAST), with NULL for an end that it lacks",
                          column);
    }
    return true;
}

const Scope *compare_scope(Compilation *compilation, const Scope *scope, const Relation *view, const Shift *shift) {
    AstRange range = {0};
    if (scope->view && !find_range(compilation, scope->view, view, shift->column, &range))
        return NULL;
    Scope *earlier = arena_copy(compilation->arena, scope, sizeof *scope);
    LIST_DETACH(compilation->arena, earlier->arguments);
    LIST_EACH(argument, earlier->arguments) {
        for (size_t end = 0; end < 2; end++) {
            if (!range.ends[end].text || !names_match(range.ends[end].text, argument.name))
                continue;
            if (!fits_type(compilation, shift, argument.scalar->type, argument.name))
                return NULL;
            earlier->arguments.items[argument_index].scalar =
                earlier_end(compilation->arena, argument.scalar, end, shift->interval);
        }
    }
    return earlier;
}

bool shift_field(Compilation *compilation, From *from) {
    Arena *arena = compilation->arena;
    const Shift *shift = compilation->shift;
    const Field *found = NULL;
    if (fields_find(from->all.fields, shift->column, &found) != 1 || found->is_measure ||
        !type_is_time(found->expr->type))
        return true;
    if (!fits_type(compilation, shift, found->expr->type, found->name))
        return false;
    Field shifted = field_new(compilation, from->all.rel, found->name, moved(arena, found->expr, shift->interval));
    FieldList fields = {0};
    LIST_EACH(field, from->all.fields) {
        if (field.is_measure || field.name == found->name)
            field.expr = expr_substitute(arena, field.expr,
                                         (ColumnList){.items = (const Column *[]){found->expr->column}, .count = 1},
                                         EXPRS(shifted.expr));
        LIST_PUSH(arena, fields, field);
    }
    from->all.fields = fields;
    return true;
}

static bool is_among(StringList names, const char *measure, const char *previous) {
    LIST_EACH(name, names)
        if (name && (names_match(name, measure) || names_match(name, previous) ||
                     (*name == '-' && (names_match(name + 1, measure) || names_match(name + 1, previous)))))
            return true;
    return false;
}

/* A measure that nothing asks for is left out, since it may name a dimension that the view hides. */
static bool is_wanted(Compilation *compilation, const Relation *view, const Field *measure, const char *previous) {
    const Request *request = compilation->request;
    bool wanted =
        !request->has_columns || is_among(request->columns, measure->name, previous) ||
        is_among(request->order, measure->name, previous) ||
        is_among((StringList){.items = (const char *[]){request->top.by}, .count = 1}, measure->name, previous);
    LIST_EACH(filter, compilation->filters)
        wanted = wanted || is_among(filter.names, measure->name, previous);
    LIST_EACH(key, view->order)
        wanted = wanted || expr_equal(key.expr, measure->expr);
    return wanted;
}

/* The view's order holds if it is by its own columns. Of two names for one, it goes by the compared one. */
static SortKeyList carried_order(Arena *arena, const Relation *view, FieldList united, const char *compared) {
    SortKeyList order = {0};
    LIST_EACH(key, view->order) {
        const Field *found = NULL;
        LIST_EACH(field, view->fields)
            if (expr_equal(key.expr, field.expr) && (!found || names_equal(field.name, compared)))
                fields_find(united, field.name, &found);
        if (!found)
            return (SortKeyList){0};
        key.expr = found->expr;
        LIST_PUSH(arena, order, key);
    }
    return order;
}

bool compare_unite(Compilation *compilation, Relation earlier, Relation *view) {
    Arena *arena = compilation->arena;
    From from;
    if (!from_relation(compilation, earlier, NULL, nowhere, &from) || !shift_field(compilation, &from))
        return false;
    Relation sides[] = {{.rel = view->rel}, {.rel = from.all.rel}}, united;
    StringList names = {0};
    LIST_EACH(field, view->fields) {
        const Field *found = NULL;
        const char *previous = field.is_measure ? arena_printf(arena, "%s" PREVIOUS, field.name) : field.name;
        if (field.is_measure && !is_wanted(compilation, view, &field, previous))
            continue;
        LIST_PUSH(arena, sides[0].fields, field);
        LIST_PUSH(arena, names, field.name);
        if (!fields_find(from.all.fields, field.name, &found))
            continue;
        LIST_PUSH(arena, sides[1].fields, (Field){previous, found->expr, found->is_measure, field.doc});
        if (field.is_measure)
            LIST_PUSH(arena, names, previous);
    }
    if (!unite_relations(compilation, &(AstQuery){0}, (RelationList){.items = sides, .count = 2}, &united))
        return false;
    FieldList in_turn = {0};
    LIST_EACH(name, names) {
        const Field *found = NULL;
        fields_find(united.fields, name, &found);
        LIST_PUSH(arena, in_turn, with_first_column(united.rel, in_turn, *found));
    }
    united.fields = in_turn;
    Merge merge;
    Relation both;
    if (!merge_as_answer(compilation, &united, nowhere, &merge, &both))
        return false;
    both.order = carried_order(arena, view, both.fields, compilation->shift->column);
    *view = both;
    return true;
}
